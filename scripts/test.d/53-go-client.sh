#!/usr/bin/env bash
# What is particular to the Go client. tests/conformance has the rest.
source "$(dirname "$0")/../go.sh"

export SIDEHARE_BINARY=${SIDEHARE_BINARY:-$ROOT/build/release/sidehare}
exec go -C client-stubs/go test -count=1 -timeout=300s .
