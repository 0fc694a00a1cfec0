#!/usr/bin/env bash
# The style and layout of Python.
source "$(dirname "$0")/../lib.sh"

select_files '\.py$' "$@"
need_python
ruff check --quiet --force-exclude "${files[@]}"
ruff format --quiet --force-exclude --diff "${files[@]}"
