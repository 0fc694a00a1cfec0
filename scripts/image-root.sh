#!/usr/bin/env bash
# image-root.sh BINARY FOLDER fills FOLDER with all that the container image holds.
set -euo pipefail
binary=$1 root=$2
bundle=/etc/ssl/certs/ca-certificates.crt

install -D --strip "$binary" "$root/usr/bin/sidehare"
install -D --mode=644 config/sidehare.yaml "$root/etc/sidehare/sidehare.yaml"

mapfile -t libraries < <(ldd "$binary" | grep -o '/[^ ]*')
cp --dereference --parents "${libraries[@]}" "$bundle" "$root"
install -D --mode=644 /etc/os-release "$root/etc/os-release"
# Where OpenSSL looks for the system's CAs.
mkdir -p "$root/usr/lib/ssl"
ln -s "$bundle" "$root/usr/lib/ssl/cert.pem"

# Vulnerability scanners read the libraries' versions here; their licences go along.
# dpkg knows some files under /lib and some under /usr/lib, so the pattern fits both.
mkdir -p "$root/var/lib/dpkg/status.d"
mapfile -t embedded < <(grep -v '^#' scripts/packages/embedded.txt)
for package in ca-certificates "${embedded[@]}" $(dpkg-query --search "${libraries[@]/#/*}" | cut -d: -f1 | sort -u); do
  dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
  cp --dereference --parents "/usr/share/doc/$package/copyright" "$root"
done

echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
echo 'sidehare:x:7672:7672::/:/usr/sbin/nologin' >"$root/etc/passwd"
echo 'sidehare:x:7672:' >"$root/etc/group"
# A new volume takes this folder's owner and mode.
install -d --owner=7672 --group=7672 --mode=750 "$root/run/sidehare"
