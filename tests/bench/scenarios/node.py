"""Our TypeScript client, against amqplib."""

from bench.clients import client_scenarios
from bench.load import Program

PEERS = "tests/bench/peers/node"
OURS = Program(
    ["node", f"{PEERS}/sidehare.mjs"],
    "source scripts/typescript.sh && build_typescript",
    through_daemon=True,
)
AMQPLIB = Program(
    ["node", f"{PEERS}/amqplib.mjs"],
    f"need_npm && npm ci --prefix {PEERS} --ignore-scripts --no-audit --no-fund --loglevel=error",
)

# V8 is still compiling well into a shorter run.
SCENARIOS = client_scenarios("node", OURS, "amqplib", AMQPLIB, count=100_000)
