#!/usr/bin/env bash
# What is particular to the Python client. tests/conformance has the rest.
source "$(dirname "$0")/../lib.sh"

exec ./dev pytest --override-ini pythonpath=client-stubs/python/src client-stubs/python/tests
