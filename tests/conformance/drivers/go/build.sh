#!/usr/bin/env bash
# GOFLAGS=-race runs the scenarios under the race detector.
source "$(dirname "$0")/../../../../scripts/go.sh"

go -C tests/conformance/drivers/go build -o "$ROOT/build/conformance-go" .
printf 'GORACE=halt_on_error=1 %q\n' "$ROOT/build/conformance-go"
