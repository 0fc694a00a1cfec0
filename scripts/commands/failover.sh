#!/usr/bin/env bash
# Measure how long a three-node cluster's faults stop publishing and consuming.
source "$(dirname "$0")/../lib.sh"

need_packages test
need_python
build sidehare
exec python -m faults.failover "$@"
