#!/usr/bin/env bash
# Run the integration tests on a daemon built with conda-forge's gRPC, Protobuf and Abseil.
source "$(dirname "$0")/../lib.sh"

# Debian's pkgconf takes minutes to walk a recent Abseil's modules.
need_conda conda-grpc libabseil libgrpc libprotobuf pkgconf zlib
# conda's must find the other libraries on the system, and name its own headers.
PKG_CONFIG_LIBDIR=$(pkg-config --variable pc_path pkg-config) PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 \
  PRESET=conda build sidehare
test_daemon_of conda "$@"
