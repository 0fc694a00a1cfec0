# shellcheck shell=bash
source "$(dirname "$0")/../../../../scripts/lib.sh"

install_packages python3-venv
unset PYTHONPATH
cd "$2" || exit
python3 -m venv venv
cat >run <<'END'
#!/bin/sh
exec "$(dirname "$0")/venv/bin/python" "$1"
END
chmod +x run
