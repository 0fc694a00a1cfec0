"""Root file systems, and commands in them.

Every command has its own mount and process namespaces. What it mounts is never visible to us, so
deleting a root cannot reach through a mount, and its mounts and processes end with it.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

SUITE = "bookworm"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
# How this machine reaches its package registries.
HOST_FILES = (
    "etc/apt/sources.list",
    "etc/apt/sources.list.d",
    "etc/hosts",
    "etc/pip.conf",
    "etc/resolv.conf",
    "usr/local/share/ca-certificates",
)
# ccache hashes the locale.
HOST_VARIABLES = re.compile(
    r"(?i:(https?|no)_proxy)|PIP_(CERT|INDEX_URL)|NODE_EXTRA_CA_CERTS|npm_config_registry"
    r"|CMAKE_BUILD_PARALLEL_LEVEL|LANG|LC_\w+"
)


def say(text: str) -> None:
    print(f"==> {text}", flush=True)


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def host_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if HOST_VARIABLES.fullmatch(name)}
    return {"PATH": PATH, "HOME": "/root", **kept}


def host_ccache() -> dict[str, Path]:
    """The bind that lends this machine's compiler cache, if it has one."""
    if not shutil.which("ccache"):
        return {}
    folder = Path(output("ccache", "--get-config", "cache_dir"))
    folder.mkdir(parents=True, exist_ok=True)
    return {"/root/.cache/ccache": folder}


def copy(source: Path, target: Path) -> None:
    """Copies a file, or merges a folder's content into `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "--archive", "--no-target-directory", source, target], check=True)


def remove(folder: Path) -> None:
    if f" {folder}/" in Path("/proc/self/mounts").read_text():
        raise SystemExit(f"something is mounted in {folder}; unmount it first")
    subprocess.run(["rm", "-rf", "--one-file-system", folder], check=True)


def debootstrap(folder: Path) -> None:
    """Makes a minimal Debian from this machine's mirror, unless `folder` has one."""
    if folder.exists():
        return
    lists = ("--format", "$(REPO_URI)", "Label: Debian", "Identifier: Packages")
    mirrors = output("apt-get", "indextargets", *lists).split()
    if not mirrors:
        raise SystemExit("apt knows no Debian mirror; run apt-get update on a Debian system")
    say(f"debootstrap {SUITE}")
    partial = folder.with_suffix(".partial")
    remove(partial)
    command: list[str | Path] = ["debootstrap", "--variant=minbase", SUITE, partial, mirrors[0]]
    subprocess.run(["unshare", "--mount", *command], check=True)

    (partial / "etc/apt/sources.list").unlink()
    for name in HOST_FILES:
        if (source := Path("/", name)).exists():
            copy(source.resolve(), partial / name)
    settings = output("apt-config", "dump", "--no-empty", "Acquire")
    (partial / "etc/apt/apt.conf.d/99host").write_text(settings + "\n")
    (partial / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
    # Every source includes glibc's headers, so another version would miss the compiler cache.
    glibc = output("dpkg-query", "--show", "--showformat=${Version}", "libc-bin")
    pin = f"Package: src:glibc\nPin: version {glibc}\nPin-Priority: 990\n"
    (partial / "etc/apt/preferences.d/glibc").write_text(pin)
    partial.rename(folder)


@dataclass
class Root:
    folder: Path
    env: dict[str, str] = field(default_factory=host_environment)
    workdir: str = "/"
    user: str = "0:0"

    def at(self, path: str) -> Path:
        return self.folder / Path(self.workdir, path).relative_to("/")

    def command(
        self,
        arguments: Sequence[str],
        binds: Mapping[str, Path] | None = None,
        *,
        read_only: bool = False,
    ) -> list[str]:
        """A command line for this machine that runs `arguments` as process 1 of the root."""
        dev, proc = self.at("/dev"), self.at("/proc")
        steps: list[list[str | Path]] = [["mount", "--bind", self.folder, self.folder]]
        for place, source in (binds or {}).items():
            steps += [["mount", "--mkdir", "--bind", source, self.at(place)]]
        steps += [
            ["mount", "--mkdir", "-t", "proc", "proc", proc],
            ["mount", "--mkdir", "-t", "tmpfs", "-o", "mode=755", "dev", dev],
            ["cp", "--archive", *(f"/dev/{name}" for name in DEVICES), dev],
            ["cp", "--archive", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr", dev],
            ["mount", "--mkdir", "-t", "tmpfs", "shm", dev / "shm"],
            ["mount", "--mkdir", "-t", "devpts", "-o", "ptmxmode=666", "pts", dev / "pts"],
            ["ln", "--symbolic", "pts/ptmx", dev / "ptmx"],
        ]
        if read_only:
            steps += [["mount", "-o", "remount,bind,ro", self.folder]]
        uid, gid = self.user.split(":")
        variables = [f"{name}={value}" for name, value in self.env.items()]
        become = [f"--root={self.folder}", f"--wd={self.workdir}", "-S", uid, "-G", gid]
        steps += [["exec", "env", "-i", *variables, "unshare", *become, *arguments]]
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        return ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script]

    def run(self, script: str, binds: Mapping[str, Path] | None = None) -> None:
        if subprocess.run(self.command(["/bin/sh", "-c", script], binds)).returncode != 0:
            raise SystemExit(f"failed in {self.folder}: {script}")
