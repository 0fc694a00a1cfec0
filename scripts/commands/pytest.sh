#!/usr/bin/env bash
# Run integration tests alone, on the daemon as last built. Arguments go to pytest.
source "$(dirname "$0")/../lib.sh"

need_packages test
need_python
exec pytest "$@"
