#!/usr/bin/env bash
# The types of the Python that is not a test. Client packages check their own.
source "$(dirname "$0")/../lib.sh"

select_files '^(scripts|tests)/.*\.py$' "$@" ':!tests/integration' ':!*/test_*.py' ':!*/conftest.py' \
  ':!tests/conformance/drivers' ':!tests/bench/peers/python'
need_python
mypy --no-error-summary --cache-dir "$CACHE/mypy" "${files[@]}"
