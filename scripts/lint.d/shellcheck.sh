#!/usr/bin/env bash
# Shell scripts.
source "$(dirname "$0")/../lib.sh"

select_files '\.sh$|^dev$|^deploy/debian/(pre|post)|^\.ci/run$' "$@"
shellcheck "${files[@]}"
