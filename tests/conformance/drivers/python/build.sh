#!/usr/bin/env bash
# An argument chooses the client's face.
source "$(dirname "$0")/../../../../scripts/lib.sh"

need_python
printf 'PYTHONPATH=%q %q %q %s\n' "$ROOT/client-stubs/python/src" "$ROOT/build/venv/bin/python" \
  "$ROOT/tests/conformance/drivers/python/driver.py" "${1:-blocking}"
