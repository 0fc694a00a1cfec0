#!/usr/bin/env bash
source "$(dirname "$0")/install.sh"

(cd "$1/client-stubs/typescript" && npm ci --ignore-scripts && npm pack --pack-destination "$2")
npm install ./sidehare-*.tgz
node --input-type=commonjs --eval 'require("sidehare/v1/messaging").MessagingServiceClient.service'
