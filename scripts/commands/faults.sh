#!/usr/bin/env bash
# Send messages while faults are injected, and check that none is lost. See --help.
source "$(dirname "$0")/../lib.sh"

need_packages test
need_python
build sidehare sidehare-planted
exec python -m faults "$@"
