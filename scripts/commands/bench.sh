#!/usr/bin/env bash
# Measure the daemon beside direct clients, on a private broker. --help lists the options.
source "$(dirname "$0")/../lib.sh"

need_packages test
need_python
exec python -m bench "$@"
