#!/usr/bin/env bash
# Run the integration tests on a daemon built with TSan. Arguments go to pytest.
source "$(dirname "$0")/../lib.sh"

use_sanitizers
PRESET=tsan build sidehare
test_daemon_of tsan "$@"
