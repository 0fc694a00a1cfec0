# shellcheck shell=bash
# What the scripts of the TypeScript client share. It puts the client's tools on PATH.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

need_toolchain npm npm
CLIENT=$ROOT/client-stubs/typescript
PATH=$CLIENT/node_modules/.bin:$PATH
(
  flock 9
  [[ $CLIENT/node_modules/.package-lock.json -nt $CLIENT/package-lock.json ]] ||
    npm ci --prefix "$CLIENT" --ignore-scripts --no-audit --no-fund --loglevel=error >&2
) 9>build/typescript.lock

build_typescript() { flock build/typescript.lock tsc --project "$CLIENT" >&2; }
