#!/usr/bin/env bash
# Show a message published, delivered and acked. With --rabbitmq, across a broker restart.
source "$(dirname "$0")/../lib.sh"

if [[ " $* " == *" --rabbitmq "* ]]; then need_packages build test; fi
build sidehare
need_python
exec python scripts/demo.py "$@"
