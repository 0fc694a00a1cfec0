"""Each package installs outside the checkout, and there its README's examples run."""

import itertools
import os
import re
import subprocess

import pytest

from conformance.languages import DRIVERS, LANGUAGES, ROOT, run_script

INSTALLS = [
    (language, script.name)
    for language in LANGUAGES
    for script in sorted((DRIVERS / language).glob("install-*.sh"))
]


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (
        ["init", "--initial-branch=main"],
        [f"--work-tree={ROOT}", "add", "--all"],
        ["commit", "--no-gpg-sign", "--message=Snapshot"],
        ["reset", "--hard"],
    ):
        subprocess.run([*git, *step], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(params=INSTALLS, ids="-".join)
def installed(request, source, tmp_path):
    language, script = request.param
    run_script(language, script, source, tmp_path)
    return language


def test_the_readme_examples_print_what_they_say(installed, start_daemon, tmp_path):
    readme = (ROOT / "client-stubs" / installed / "README.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", readme, re.MULTILINE | re.DOTALL)
    config = next(text for kind, text in blocks if kind == "yaml")
    examples = [(*code, then[1]) for code, then in itertools.pairwise(blocks) if then[0] == "text"]
    assert examples

    for kind, code, output in examples:
        file = tmp_path / f"Example.{kind}"
        file.write_text(code)
        env = {**os.environ, "SIDEHARE_ADDRESS": start_daemon(config).address, "PYTHONPATH": ""}
        done = subprocess.run(
            [tmp_path / "run", file], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout) == (0, output), done.stderr
