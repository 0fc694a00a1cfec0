#!/usr/bin/env bash
# Run every linter, on all files or on those named.
source "$(dirname "$0")/../lib.sh"

for file; do [[ -e $file ]] || die "no such file in the checkout: $file"; done
need_packages lint
git rev-parse --git-dir >/dev/null || die "the linters take their files from git; run this in a clone"
run_each scripts/lint.d "$@"
