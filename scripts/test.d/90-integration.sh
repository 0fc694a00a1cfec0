#!/usr/bin/env bash
# The real daemon against a real broker. Last, so that its summary ends the run.
source "$(dirname "$0")/../lib.sh"

exec ./dev pytest --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
