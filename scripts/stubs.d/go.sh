#!/usr/bin/env bash
source "$(dirname "$0")/../go.sh"

plugins=(
  google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
  google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
)
install_plugins() {
  for plugin in "${plugins[@]}"; do GOBIN=$1 go install "$plugin"; done
}

install_packages protobuf-compiler libprotobuf-dev
cached_tool go-plugins "${plugins[*]}" install_plugins
place=module=$GO_MODULE/sideharev1:$1
PATH=$ROOT/build/go-plugins:$PATH protoc -I proto --go_out="$place" --go-grpc_out="$place" \
  proto/sidehare/v1/*.proto
# The stubs are not stale just because protoc is another.
sed -i -E '/^\/\/\s+(- )?protoc\s+v/d' "$1"/*.go
echo client-stubs/go/sideharev1
