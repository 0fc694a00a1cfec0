"""Tries the project on a fresh Debian 12, made by debootstrap from this machine's mirror."""

import argparse
import fcntl
import shlex
from collections.abc import Callable
from pathlib import Path

from scripts.chroot import dockerfile
from scripts.chroot.job import main_job, require
from scripts.chroot.root import Root, copy, debootstrap, host_ccache, output, remove, say

from harness.daemon import ROOT

Debian = Callable[[str], Root]

# Part of the command that installs, since whatever a command starts ends with it.
NO_BROKER = r"""
if grep -lx 'beam.smp\|epmd' /proc/[0-9]*/comm; then echo 'a broker is running'; exit 1; fi
if find /etc/rc?.d /etc/systemd/system | grep -E '/S..rabbitmq|wants/(rabbitmq|epmd)'; then
  echo 'a broker would start at boot'; exit 1
fi
echo '==> ok: no broker runs, or would start at boot'
"""


def try_image(work: Path, debian: Debian) -> None:
    image = dockerfile.build(ROOT, work, debian)
    say(f"the image holds {output('du', '-sh', image.root.folder).split()[0]}")
    # What a container engine adds.
    volume = work / "volume"
    remove(volume)
    copy(image.root.at(image.volume), volume)
    copy(Path("/etc/hosts"), image.root.at("/etc/hosts"))
    main_job(image.root, image.entrypoint + image.cmd, image.healthcheck, {image.volume: volume})


def try_deb(work: Path, debian: Debian, package: Path) -> None:
    root = debian("deb")
    copy(package, root.at("/tmp/sidehare.deb"))
    root.run("apt-get update -qq && apt-get install -y --no-install-recommends /tmp/sidehare.deb")
    config = root.at("/etc/sidehare/sidehare.yaml")
    (account,) = (x for x in root.at("/etc/passwd").read_text().split("\n") if "sidehare:" in x)
    uid, gid = account.split(":")[2:4]
    owner_and_mode = (config.stat().st_uid, config.stat().st_mode & 0o777)
    require(owner_and_mode == (int(uid), 0o600), "only the daemon can read its file")

    # What systemd makes of RuntimeDirectory.
    runtime = work / "runtime"
    output("install", "-d", "-o", uid, "-g", gid, "-m", "750", runtime)
    main_job(
        Root(root.folder, user=f"{uid}:{gid}"),
        ["sidehare", "run", "-c", "/etc/sidehare/sidehare.yaml"],
        ["sidehare", "health", "--live"],
        {"/run/sidehare": runtime},
    )
    edited = config.read_text()
    root.run("dpkg --install /tmp/sidehare.deb")
    require(config.read_text() == edited, "installing again keeps the edited file")
    root.run("dpkg --purge sidehare")
    require(not config.parent.exists(), "a purge removes it")


def try_readme(debian: Debian, test_arguments: list[str]) -> None:
    root = debian("readme")
    root.run("apt-get update -qq && apt-get install -y --no-install-recommends ca-certificates git")
    output("git", "bundle", "create", "--quiet", root.at("/tmp/sidehare.bundle"), "HEAD")
    remove(root.at("/root/sidehare"))
    root.run("git -c advice.detachedHead=false clone /tmp/sidehare.bundle /root/sidehare")
    root.workdir = "/root/sidehare"
    for command in ("./dev demo", shlex.join(["./dev", "test", *test_arguments])):
        say(command)
        root.run(f"set -e; {command}\n{NO_BROKER}", host_ccache())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev chroot", description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("/var/tmp/sidehare-chroot"))
    parser.add_argument(
        "--reuse", action="store_true", help="keep the packages that the last run installed"
    )
    trials = parser.add_subparsers(dest="trial", required=True)
    trials.add_parser("image", help="run the Dockerfile's steps, then the image's main job")
    deb = trials.add_parser("deb", help="install a package, run its main job, and purge it")
    deb.add_argument("package", type=Path)
    readme = trials.add_parser("readme", help="run ./dev demo and ./dev test in a clone of HEAD")
    readme.add_argument("arguments", nargs="*", help="for ./dev test")
    trials.add_parser("clean", help="delete the chroots")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    # Our own subfolder, so that `clean` deletes nothing else.
    work = options.folder.resolve() / "roots"
    work.mkdir(mode=0o700, parents=True, exist_ok=True)

    def debian(name: str) -> Root:
        if not (options.reuse and (work / name).exists()):
            debootstrap(work / "debian")
            remove(work / name)
            copy(work / "debian", work / name)
        return Root(work / name)

    with work.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit(f"another run is using {work}; wait, or give --folder") from None
        match options.trial:
            case "image":
                try_image(work, debian)
            case "deb":
                try_deb(work, debian, options.package)
            case "readme":
                try_readme(debian, options.arguments)
            case "clean":
                remove(work)
    say("done")


if __name__ == "__main__":
    main()
