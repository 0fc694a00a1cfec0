#!/usr/bin/env bash
# What is particular to the TypeScript client. tests/conformance has the rest.
source "$(dirname "$0")/../typescript.sh"

build_typescript
exec timeout 300 node --test "$CLIENT"/test/*.test.mjs
