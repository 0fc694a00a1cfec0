#!/usr/bin/env bash
# Installs Debian packages, as root, without starting the services in them.
set -euo pipefail

policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
  trap 'rm -f "$policy"' EXIT
  printf '#!/bin/sh\nexit 101\n' >"$policy"
  chmod +x "$policy"
fi

# A broker that was here before is someone's; a new one must not start at boot.
new_units=()
for unit in rabbitmq-server.service epmd.service epmd.socket; do
  [[ -e /lib/systemd/system/$unit ]] || new_units+=("$unit")
done

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"

for unit in "${new_units[@]}"; do
  [[ -e /lib/systemd/system/$unit ]] || continue
  if command -v systemctl >/dev/null; then systemctl --quiet disable "$unit"; fi
  if [[ $unit == rabbitmq-server.service ]]; then update-rc.d rabbitmq-server disable; fi
done
