sidehare_library(config
  SOURCES config.cc listen_address.cc
  PUBLIC sidehare_model)
