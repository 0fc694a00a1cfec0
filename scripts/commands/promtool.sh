#!/usr/bin/env bash
# Run Prometheus's promtool, which checks the metrics and the alert rules.
source "$(dirname "$0")/../lib.sh"

# Installing the package would also install a server that starts at boot.
unpack_promtool() {
  mkdir -p "$1"
  (
    cd "$1"
    apt-get download -qq prometheus || { as_root apt-get update -qq && apt-get download -qq prometheus; }
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool
    rm prometheus_*.deb
  )
}

if ! command -v promtool >/dev/null; then
  command -v apt-get >/dev/null || die "promtool is missing; install it from Prometheus"
  cached_tool promtool "$(uname -m)" unpack_promtool
  PATH=$ROOT/build/promtool:$PATH
fi
exec promtool "$@"
