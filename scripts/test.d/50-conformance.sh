#!/usr/bin/env bash
# Every client against the same scenarios. The summary names skipped languages.
source "$(dirname "$0")/../lib.sh"

exec ./dev pytest tests/conformance --numprocesses auto --maxprocesses 4 --dist worksteal
