#!/usr/bin/env bash
# Build, then run every test. Arguments go to pytest.
source "$(dirname "$0")/../lib.sh"

need_packages build test
build all
run_each scripts/test.d "$@"
