#!/usr/bin/env bash
source "$(dirname "$0")/../../../../scripts/typescript.sh"

build_typescript
printf 'node %q\n' "$ROOT/tests/conformance/drivers/typescript/driver.mjs"
