#!/usr/bin/env bash
# tests/integration/test_cli_cpp_package.py installs this client and runs its README.
source "$(dirname "$0")/../../../../scripts/lib.sh"

build conformance_driver
printf '%q\n' "$ROOT/build/release/conformance_driver"
