#!/usr/bin/env bash
source "$(dirname "$0")/install.sh"

# Go keeps one clone for a module's URL, which would still have an earlier run's branch.
commit=$(git -C "$1" rev-parse HEAD)
GOPRIVATE=${GO_MODULE%/*/*} GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 \
  GIT_CONFIG_KEY_0=url.file://$1.insteadOf GIT_CONFIG_VALUE_0=https://${GO_MODULE%/*/*} \
  go get "$GO_MODULE@$commit"
