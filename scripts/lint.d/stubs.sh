#!/usr/bin/env bash
# The committed stubs are what the protos give.
source "$(dirname "$0")/../lib.sh"

select_files '^(proto|client-stubs|scripts/stubs\.d)/' "$@"
./dev stubs --check
