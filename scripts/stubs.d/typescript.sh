#!/usr/bin/env bash
source "$(dirname "$0")/../typescript.sh"

install_packages protobuf-compiler libprotobuf-dev
options=(
  annotateFilesWithVersion=false env=node esModuleInterop=true exportCommonSymbols=false
  forceLong=bigint outputJsonMethods=false outputServices=generic-definitions
  outputServices=grpc-js useDate=false useExactTypes=false useMapType=true
)
protoc -I proto --ts_proto_out="$1" "${options[@]/#/--ts_proto_opt=}" proto/sidehare/v1/*.proto
echo client-stubs/typescript/src/generated
