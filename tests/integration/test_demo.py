"""What ./dev demo runs."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.release_build


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ["order.created", 'consuming from queue "orders"', "acked"]),
        (["--rabbitmq"], ['"first"', '"second"', "reconnected"]),
    ],
)
def test_the_demo_shows_its_messages_arrive(pytestconfig, python_env, arguments, expected):
    command = [sys.executable, pytestconfig.rootpath / "scripts/demo.py", *arguments]

    output = subprocess.check_output(command, env=python_env, text=True)

    assert [text for text in expected if text in output] == expected
