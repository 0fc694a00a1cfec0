"""Finds the drivers, and runs their scripts."""

import fcntl
import functools
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DRIVERS = Path(__file__).parent / "drivers"
# What `need_toolchain` exits with.
NO_TOOLCHAIN = 77


def _chosen() -> list[str]:
    found = sorted(script.parent.name for script in DRIVERS.glob("*/build.sh"))
    wanted = os.environ.get("SIDEHARE_LANGUAGES", "").replace(",", " ").split()
    if unknown := set(wanted) - set(found):
        raise pytest.UsageError(f"SIDEHARE_LANGUAGES has {unknown}; the drivers are {found}")
    return wanted or found


LANGUAGES = _chosen()


@functools.cache
def _run(script: Path, *arguments: Path) -> subprocess.CompletedProcess[str]:
    # Parallel runs of pytest share a language's build folders.
    with (ROOT / f"build/conformance-{script.parent.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.run(["bash", script, *arguments], capture_output=True, text=True)


def has_toolchain(language: str) -> bool:
    return _run(DRIVERS / language / "build.sh").returncode != NO_TOOLCHAIN


def run_script(language: str, name: str, *arguments: Path) -> str:
    """Runs a driver's script once, and returns its output."""
    done = _run(DRIVERS / language / name, *arguments)
    if done.returncode == NO_TOOLCHAIN and os.environ.get("CI") != "true":
        pytest.skip(f"{language}: {done.stderr.strip()}")
    assert done.returncode == 0, f"{language}/{name}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout.strip()
