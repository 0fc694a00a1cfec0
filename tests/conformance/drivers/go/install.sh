# shellcheck shell=bash
source "$(dirname "$0")/../../../../scripts/go.sh"

cd "$2" || exit
go mod init example
cat >run <<END
#!/bin/sh
export PATH='$PATH' GOFLAGS='$GOFLAGS'
go mod tidy && exec go run "\$1"
END
chmod +x run
