#!/usr/bin/env bash
# The C++ unit tests.
source "$(dirname "$0")/../lib.sh"

ctest --test-dir "build/${PRESET:-release}" --output-on-failure --parallel "$(nproc)"
