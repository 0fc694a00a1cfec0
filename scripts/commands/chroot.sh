#!/usr/bin/env bash
# As root, try the Dockerfile or the README's commands on a fresh Debian 12. See --help.
source "$(dirname "$0")/../lib.sh"

((EUID == 0)) || die "only root can make a chroot; run: sudo ./dev chroot $*"
need_packages test chroot
need_python
exec python -m scripts.chroot "$@"
