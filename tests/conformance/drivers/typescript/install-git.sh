#!/usr/bin/env bash
# npm cannot install a folder of a repository.
source "$(dirname "$0")/install.sh"

npx --yes pnpm@9.15.9 add --store-dir "$CACHE/pnpm" "git+file://$1#path:/client-stubs/typescript"
