#!/usr/bin/env bash
# Run the integration tests on a daemon built with ASan and UBSan. Arguments go to pytest.
source "$(dirname "$0")/../lib.sh"

need_packages build
cmake --preset sanitize --log-level=WARNING >&2
cmake --build --preset sanitize --target sidehare >&2
# Protobuf's own library does not mark the containers that it shares with us.
# The daemon frees nothing at exit, so leak reports would say nothing.
export ASAN_OPTIONS=detect_container_overflow=0:detect_leaks=0
export SIDEHARE_BINARY=$ROOT/build/sanitize/sidehare
# Left out: what is made from the release build, and a test of resident memory.
exec bash scripts/test.d/90-integration.sh \
  --deselect tests/integration/test_request_reply.py::test_a_flood_of_timeouts_leaks_nothing \
  --ignore-glob={'*_bench.py','*_demo.py','*_deploy_*','*_package.py'} "$@"
