#!/usr/bin/env bash
# Run a throw-away RabbitMQ on loopback until Ctrl-C. --port N chooses its port.
source "$(dirname "$0")/../lib.sh"

need_packages test
need_python
exec python scripts/broker.py "$@"
