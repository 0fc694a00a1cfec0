#!/usr/bin/env bash
# The daemon against a real Reactive Commons library.
source "$(dirname "$0")/../lib.sh"

install_peer() {
  mkdir -p "$1"
  cp tests/interop/package{,-lock}.json "$1"
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel=error
}

[[ ${CI:-} != true ]] || need_npm
if command -v npm >/dev/null; then
  cached_tool interop "$(<tests/interop/package-lock.json)" install_peer
fi
exec ./dev pytest tests/interop
