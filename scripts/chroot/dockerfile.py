"""Runs a Dockerfile in chroots. It refuses what it does not know, so no step is skipped."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from scripts.chroot.root import Root, copy, host_ccache, remove, say

BASE = "debian:12-slim"
CCACHE_MOUNT = "--mount=type=cache,target=/root/.cache/ccache"


@dataclass
class Image:
    root: Root
    entrypoint: list[str] = field(default_factory=list)
    cmd: list[str] = field(default_factory=list)
    healthcheck: list[str] = field(default_factory=list)
    volume: str = ""


def lines(path: Path) -> list[str]:
    text = re.sub(r"(?m)^\s*#.*\n", "", path.read_text()).replace("\\\n", "")
    return [line for line in text.splitlines() if line.strip()]


def gather_context(checkout: Path, context: Path) -> None:
    first, *rest = lines(checkout / ".dockerignore")
    if first != "*" or not all(line.startswith("!") for line in rest):
        raise SystemExit('.dockerignore must be "*" and then only "!PATH" lines')
    remove(context)
    for line in rest:
        copy(checkout / line[1:], context / line[1:])


def build(checkout: Path, work: Path, debian: Callable[[str], Root]) -> Image:
    """Returns the last stage. `debian(name)` gives what stands for the base image."""
    context = work / "context"
    gather_context(checkout, context)
    stages: dict[str, Root] = {}
    for line in lines(checkout / "Dockerfile"):
        say(line)
        match line.split():
            case ["FROM", "scratch"]:
                remove(work / "image")
                (work / "image").mkdir()
                image = Image(Root(work / "image", {}))
            case ["FROM", base, "AS", name] if base == BASE:
                image = Image(debian(f"stage-{name}"))
                stages[name] = image.root
            case ["COPY", stage, source, target] if stage.startswith("--from="):
                copy(stages[stage.removeprefix("--from=")].at(source), image.root.at(target))
            case ["COPY", source, target]:
                if (context / source).is_file() and target.endswith("/"):
                    target += Path(source).name
                copy(context / source, image.root.at(target))
            case _:
                apply(image, *line.split(maxsplit=1))
    return image


def apply(image: Image, instruction: str, rest: str) -> None:
    match instruction:
        case "RUN":
            script = rest.removeprefix(CCACHE_MOUNT)
            image.root.run(script, host_ccache() if script != rest else None)
        case "WORKDIR":
            image.root.at(rest).mkdir(parents=True, exist_ok=True)
            image.root.workdir = rest
        case "ENV":
            name, value = rest.split("=", 1)
            image.root.env[name] = value
        case "USER":
            image.root.user = rest
        case "VOLUME":
            image.volume = rest
        case "HEALTHCHECK":
            image.healthcheck = json.loads(rest.partition(" CMD ")[2])
        case "ENTRYPOINT":
            image.entrypoint = json.loads(rest)
        case "CMD":
            image.cmd = json.loads(rest)
        case "LABEL":
            pass
        case _:
            raise SystemExit(f"cannot run this line of the Dockerfile: {instruction} {rest}")
