"""Runs clang-tidy in parallel, skipping what has passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/release"
# The compile commands are GCC's, and name warnings that Clang lacks.
TIDY = ["clang-tidy-19", "--quiet", "-p", str(BUILD), "--extra-arg=-Wno-unknown-warning-option"]
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
INCLUDE_FOLDER = re.compile(r"(?:-I|-isystem )(\S+)")


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def includes(path: Path, folders: tuple[Path, ...]) -> list[Path]:
    names = [name.decode() for name in INCLUDE.findall(path.read_bytes())]
    candidates = (folder / name for name in names for folder in (path.parent, *folders))
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


@dataclass
class Unit:
    source: Path
    command: str

    @functools.cached_property
    def inputs(self) -> set[Path]:
        """The source, and every header in the checkout that it may include."""
        named = map(Path, INCLUDE_FOLDER.findall(self.command))
        folders = tuple(folder for folder in named if folder.is_relative_to(ROOT))
        found: set[Path] = set()
        pending = [self.source]
        while pending:
            if (path := pending.pop()) not in found:
                found.add(path)
                pending += includes(path, folders)
        return found

    def key(self, toolchain: str) -> str:
        files = sorted(self.inputs | {ROOT / ".clang-tidy"})
        parts = [toolchain, *TIDY, self.command, *(f"{path} {digest(path)}" for path in files)]
        return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def units_covering(files: set[Path]) -> list[Unit]:
    """The sources among `files`, and one more for each header that those leave out."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    units = [Unit(*item) for item in commands.items() if not item[0].is_relative_to(BUILD)]
    chosen = [unit for unit in units if unit.source in files]
    for header in sorted(files):
        if not any(header in unit.inputs for unit in chosen):
            chosen += [unit for unit in units if header in unit.inputs][:1]
    return chosen


def check(unit: Unit, passed: Path) -> bool:
    if passed.exists():
        return True
    result = subprocess.run([*TIDY, unit.source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--toolchain", required=True, help="versions of the tools and libraries")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    options.cache.mkdir(parents=True, exist_ok=True)
    units = units_covering({path.resolve() for path in options.files})
    marks = [options.cache / unit.key(options.toolchain) for unit in units]
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        return 0 if all(list(pool.map(check, units, marks))) else 1


if __name__ == "__main__":
    sys.exit(main())
