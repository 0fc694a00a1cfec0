#!/usr/bin/env bash
# Run the unit and integration tests under ASan and UBSan. Arguments go to pytest.
source "$(dirname "$0")/../lib.sh"

use_sanitizers
PRESET=sanitize build sidehare unit_tests
status=0
PRESET=sanitize bash scripts/test.d/10-unit.sh || status=1
test_daemon_of sanitize "$@" || status=1
exit "$status"
