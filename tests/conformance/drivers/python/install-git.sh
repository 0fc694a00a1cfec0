#!/usr/bin/env bash
source "$(dirname "$0")/install.sh"

venv/bin/pip install --quiet --no-compile "git+file://$1#subdirectory=client-stubs/python"
