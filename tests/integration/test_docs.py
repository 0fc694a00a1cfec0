"""The manual's examples work, and what it points to exists."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest
import yaml

from bench.__main__ import parse_arguments
from harness import BINARY, PATIENCE, wait_until
from harness.command import error, output, receiving, run
from harness.daemon import ROOT
from harness.manual import Terminal, blocks

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
# These build, install or need a container engine. The tests of packages and deployment stand in.
NOT_RUN = re.compile(
    r"^(\./dev|sudo|docker|cd deploy/|export PATH=|python3 -m venv|pip install|[A-Z_]+=\S+ \./dev)"
    r"(.*\\\n)*.*\n",
    re.M,
)
TYPED_IN_ORDER = ["README.md", "docs/getting-started.md", "docs/clients.md"]
TYPED_ONE_BY_ONE = ["docs/cli.md", "docs/failure-handling.md"]


def commands(page):
    return NOT_RUN.sub("", "".join(text for _, text in blocks(page, "sh")))


def steady(printed):
    """Without the ids and times that differ from run to run."""
    varying = r'[0-9a-f-]{36}|\d{4}-\d\d-\d\dT[\d:.]+Z|(?<="consumer_id": ")[^"]+'
    return re.sub(varying, "…", printed).strip()


@pytest.fixture
def terminal(tmp_path_factory, broker, namespace):
    """In what looks like a built checkout, with the Python client installed."""
    # A socket's path must be short.
    folder = tmp_path_factory.mktemp("docs")
    (folder / "build/release").mkdir(parents=True)
    (folder / "build/release/sidehare").symlink_to(BINARY)
    (folder / "proto").symlink_to(ROOT / "proto")
    broker.add_vhost(namespace)
    path = [folder / "build/release", Path(sys.executable).parent, os.environ["PATH"]]
    env = {
        "PATH": os.pathsep.join(map(str, path)),
        "PYTHONPATH": str(ROOT / "client-stubs/python/src"),
        "PYTHONUNBUFFERED": "1",
        "RABBITMQ_DSN": broker.dsn(vhost=namespace),
        "XDG_RUNTIME_DIR": str(folder),
    }
    with contextlib.closing(Terminal(folder, env)) as opened:
        yield opened


def wait_to_print(terminal, command, expected):
    """For a look at work in the background, which a reader gives time to."""
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: steady(terminal.run(f"{command.strip()} || true")) == expected)
    assert steady(terminal.run(command)) == expected


def follow(terminal, steps):
    """Saves each block that names its file, types the commands, and compares what they print."""
    for (language, text), then in zip(steps, [*steps[1:], None], strict=True):
        if named := re.match(r"# (\w+\.\w+)\n", text):
            (terminal.folder / named[1]).write_text(text)
        if language != "sh":
            continue
        expected = steady(then.text) if then and then.language in ("text", "json") else None
        *first, last = text.splitlines(keepends=True)
        if expected and last.startswith(("cat ", "sidehare parked list")):
            terminal.run("".join(first))
            wait_to_print(terminal, last, expected)
        else:
            printed = terminal.run(NOT_RUN.sub("", text))
            assert expected is None or steady(printed) == expected
        if "sidehare run" in text:
            terminal.run(f"sidehare health --live --wait {PATIENCE:.0f}s")


def test_the_readmes_example_runs(terminal):
    follow(terminal, blocks("README.md"))
    ((_, program),) = blocks("README.md", "python")

    terminal.run(f"python -c {shlex.quote(program)} >printed &")

    wait_to_print(terminal, "cat printed", "{'id': 7}")


def test_getting_started_prints_what_it_says(terminal):
    steps = blocks("docs/getting-started.md")
    assert sum(step.language == "text" for step in steps) >= 4

    follow(terminal, steps)

    terminal.run("kill %2 %1; wait %1")


def test_stubs_for_another_language_are_generated(terminal):
    follow(terminal, [step for step in blocks("docs/clients.md", "sh") if "protoc " in step.text])

    assert (terminal.folder / "stubs/sidehare/v1/messaging_services_pb.rb").exists()


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on PATH")
def test_grpcurl_alone_moves_a_message(terminal):
    *steps, last = [step for step in blocks("docs/clients.md") if "protoc " not in step.text]

    follow(terminal, steps)

    assert terminal.run(last.text).split() == ["{}"] * 3


@pytest.mark.parametrize("page", TYPED_ONE_BY_ONE)
def test_the_command_lines_succeed(page, terminal, start_daemon, broker, namespace):
    queues = {name: {} for name in ("orders", "thumbnails")} | {"events": {"type": "stream"}}
    queues["orders"]["binding_keys"] = ["order.*"]
    options = {"exchange": {"name": "messages", "type": "topic"}, "queues": queues}
    options["exchanges"] = {"audit": {}}
    dsn = broker.dsn(vhost=namespace)
    daemon = start_daemon(
        {
            "transports": {"main": {"dsn": dsn, "options": options}},
            "reactive_commons": {"app_name": "shop"},
        }
    )
    daemon.fill(10, queue="orders")
    # The import replaces the permissions of the file's user.
    config = daemon.config_path.read_text().replace("guest:guest", "orders:secret")
    files = {"sidehare.yaml": config, "photo.jpg": "JFIF", "logins.txt": "ann\nbob\n"}
    for name, text in files.items():
        (terminal.folder / name).write_text(text)
    terminal.run(f"export SIDEHARE_ADDRESS={daemon.address}")

    lines = commands(page).splitlines()
    assert lines
    for line in lines:
        program, *arguments = shlex.split(line, comments=True)
        if arguments[0] == "add_user":
            broker.ctl(*arguments, "secret")
        elif program == "rabbitmqctl":
            broker.ctl(arguments[0], str(terminal.folder / arguments[1]))
        elif arguments[0] in ("consume", "listen") and "--count" not in arguments:
            with receiving(daemon, *arguments) as process:
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == 0, line
        else:
            terminal.run(line)


def test_no_page_has_commands_that_no_test_types():
    typed = TYPED_IN_ORDER + TYPED_ONE_BY_ONE
    assert {page: commands(page) for page in PAGES if page not in typed and commands(page)} == {}


def test_every_dev_command_exists():
    text = "".join((ROOT / page).read_text() for page in PAGES)
    named = set(re.findall(r"\./dev ([a-z0-9]+)", text))
    assert named
    assert named - {script.stem for script in (ROOT / "scripts/commands").iterdir()} == set()


def test_the_benchmark_takes_the_command_lines_of_its_page(monkeypatch):
    lines = "".join(text for _, text in blocks("docs/performance.md", "sh")).splitlines()
    assert lines
    for line in lines:
        monkeypatch.setattr("sys.argv", shlex.split(line.split(" > ")[0], comments=True)[1:])
        _, scenarios = parse_arguments()
        assert scenarios


def examples():
    return [
        pytest.param(text, id=f"{Path(page).stem}-{number}")
        for page in PAGES
        for number, (_, text) in enumerate(blocks(page, "yaml"), 1)
    ]


@pytest.mark.parametrize("example", examples())
def test_a_configuration_passes_check(example, tmp_path):
    if "transports" not in yaml.safe_load(example):
        example += 'transports: {main: {dsn: "in-memory://"}}\n'
    (tmp_path / "app.yaml").write_text(example)

    assert output(run("check", "-c", "app.yaml", cwd=tmp_path)) == "app.yaml is valid\n"


def test_check_prints_the_errors_that_the_manual_shows(tmp_path):
    ((_, start),), ((_, shown),) = (blocks("docs/configuration.md", x) for x in ("yaml", "text"))
    (tmp_path / "app.yaml").write_text(
        f"{start}    options:\n      prefech: 1\n      ack_timeout: 30\n"
    )

    said = error(run("check", "-c", "app.yaml", cwd=tmp_path))

    assert sorted(said.splitlines()) == sorted(shown.splitlines())


def test_every_relative_link_leads_to_a_file_and_a_heading():
    def leads(page, target, heading):
        file = (ROOT / page).parent / target if target else ROOT / page
        if not (file.exists() and heading):
            return file.exists()
        titles = re.findall(r"^#+ (.*)", file.read_text().lower(), re.M)
        return heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]

    broken = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text())
        if not leads(page, *link)
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", (ROOT / "README.md").read_text(), re.M)
    assert sorted(listed) == PAGES[1:]


def test_every_test_that_the_guarantees_name_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text()))
    source = "".join(file.read_text() for file in (ROOT / "tests/integration").glob("*.py"))
    assert named
    assert named - set(re.findall(r"def (test_\w+)", source)) == set()
