#!/usr/bin/env bash
# The layout of C++.
source "$(dirname "$0")/../lib.sh"

select_files '\.(cc|h)$' "$@"
clang-format-19 --dry-run --Werror "${files[@]}"
