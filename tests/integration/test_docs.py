"""The manual's examples work, and what it points to exists."""

import re
import subprocess
import sys

import pytest

from harness import BINARY, PATIENCE
from harness.daemon import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_readmes_example_runs(start_daemon, broker, namespace):
    readme = ROOT / "README.md"
    broker.add_vhost(namespace)
    (config,), (program,) = blocks(readme, "yaml"), blocks(readme, "python")
    daemon = start_daemon(config, env={"RABBITMQ_DSN": broker.dsn(vhost=namespace)})

    with subprocess.Popen(
        [sys.executable, "-u", "-c", program],
        env={**daemon.env, "PYTHONPATH": str(ROOT / "client-stubs/python/src")},
        stdout=subprocess.PIPE,
    ) as running:
        try:
            assert running.stdout.readline() == b"{'id': 7}\n"
        finally:
            running.kill()


@pytest.mark.parametrize("name", ["failure-handling", "routing"])
def test_a_pages_configurations_pass_check(name, tmp_path):
    examples = blocks(ROOT / f"docs/{name}.md", "yaml")
    assert examples
    for example in examples:
        (file := tmp_path / "example.yaml").write_text(example)
        subprocess.run([BINARY, "check", "-c", file], check=True, timeout=PATIENCE)


def test_every_relative_link_leads_to_a_file():
    broken = [
        f"{page.name}: {target}"
        for page in PAGES
        for target in re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert broken == []


def test_every_test_that_the_guarantees_name_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text()))
    source = "".join(file.read_text() for file in (ROOT / "tests/integration").glob("*.py"))
    assert named
    assert named - set(re.findall(r"def (test_\w+)", source)) == set()
