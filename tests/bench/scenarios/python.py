"""Our Python client, against pika."""

from bench.clients import client_scenarios
from bench.load import Program

PYTHON = ["env", "PYTHONPATH=client-stubs/python/src", "build/venv/bin/python"]
BLOCKING = Program([*PYTHON, "tests/bench/peers/python/blocking_load.py"], through_daemon=True)
ASYNCIO = Program(
    [*PYTHON, "tests/bench/peers/python/asyncio_load.py"], through_daemon=True, quick=False
)
PIKA = Program([*PYTHON, "tests/bench/peers/python/pika_load.py"])

SCENARIOS = [
    *client_scenarios("python", BLOCKING, "pika", PIKA),
    *client_scenarios("asyncio", ASYNCIO, "pika", PIKA),
]
