#!/usr/bin/env bash
# The types, style and layout of TypeScript and JavaScript.
source "$(dirname "$0")/../lib.sh"

select_files '\.(ts|mjs)$' "$@" ':!*/generated/*'
source scripts/typescript.sh
build_typescript
eslint --config "$CLIENT/eslint.config.mjs" --max-warnings 0 "${files[@]}"
prettier --print-width 100 --log-level warn --check "${files[@]}"
