#!/usr/bin/env bash
# Build a Debian package in build/package.
source "$(dirname "$0")/../lib.sh"

need_packages package
build sidehare
cpack --config build/release/CPackConfig.cmake -B build/package
