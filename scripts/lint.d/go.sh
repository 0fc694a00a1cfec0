#!/usr/bin/env bash
# The layout of Go, and what go vet finds in it.
source "$(dirname "$0")/../lib.sh"

select_files '\.go$' "$@" ':!client-stubs/go/sideharev1'
source scripts/go.sh
differences=$("$(go env GOROOT)/bin/gofmt" -d "${files[@]}" || true)
[[ -z $differences ]] || die "run gofmt -w:"$'\n'"$differences"
dirname "${files[@]}" | sort -u | while read -r folder; do go -C "$folder" vet .; done
