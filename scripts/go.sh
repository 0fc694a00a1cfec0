# shellcheck shell=bash
# Sourcing it puts a Go that can build the client on PATH. Go caches its builds by itself.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

GO_RELEASE=1.26.8
export GO_MODULE=github.com/sidehare/sidehare/client-stubs/go

# Debian 12's Go is too old to switch releases by itself, but it can fetch one as a module.
fetch_go() {
  local module
  module=golang.org/toolchain@v0.0.1-go$GO_RELEASE.linux-$(go env GOARCH)
  (cd / && GOMODCACHE=$1 go mod download -modcacherw "$module")
  ln -s "$module" "$1/root"
  chmod -R +x "$1/root/bin" "$1/root/pkg/tool"
}

need_toolchain go golang-go ca-certificates
if ! go -C client-stubs/go list -m >/dev/null 2>&1; then
  cached_tool go "$GO_RELEASE" fetch_go
  export GOROOT=$ROOT/build/go/root PATH=$ROOT/build/go/root/bin:$PATH
fi
# Without paths in what is built, every checkout shares one build cache.
export GOFLAGS="${GOFLAGS-} -trimpath -buildvcs=false"
