#!/usr/bin/env bash
# The manual's walk-through with grpcurl, which the integration tests skip for want of it.
source "$(dirname "$0")/../go.sh"

grpcurl=github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.3
install_grpcurl() { GOBIN=$1 go install "$grpcurl"; }

cached_tool grpcurl "$grpcurl" install_grpcurl
PATH=$ROOT/build/grpcurl:$PATH exec ./dev pytest tests/integration/test_docs.py -k grpcurl
