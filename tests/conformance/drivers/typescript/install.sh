# shellcheck shell=bash
source "$(dirname "$0")/../../../../scripts/typescript.sh"

export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true
cd "$2" || exit
echo '{"type": "module"}' >package.json
cat >run <<END
#!/bin/sh
"$CLIENT/node_modules/.bin/tsc" --strict --target es2022 --module node16 \\
  --typeRoots "$CLIENT/node_modules/@types" --types node "\$1" && exec node "\${1%.ts}.js"
END
chmod +x run
