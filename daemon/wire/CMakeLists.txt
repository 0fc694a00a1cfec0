sidehare_library(wire
  SOURCES basic_properties.cc field_scan.cc field_table.cc properties.cc
          raw_properties.cc
  PUBLIC sidehare_model PkgConfig::rabbitmq)
