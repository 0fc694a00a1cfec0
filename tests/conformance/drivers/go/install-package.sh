#!/usr/bin/env bash
# A Go package is its module's folder.
source "$(dirname "$0")/install.sh"

mkdir module
git -C "$1" archive HEAD:client-stubs/go | tar --extract --directory module
go mod edit -require "$GO_MODULE@v0.0.0" -replace "$GO_MODULE=./module"
