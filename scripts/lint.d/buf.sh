#!/usr/bin/env bash
# The API's style.
source "$(dirname "$0")/../lib.sh"

select_files '^proto/.*\.proto$' "$@"
package=@bufbuild/buf@1.76.0
need_npm
cached_tool buf "$package" npm install --silent --no-audit --no-fund "$package" --prefix
build/buf/node_modules/.bin/buf lint "${files[@]/#/--path=}"
