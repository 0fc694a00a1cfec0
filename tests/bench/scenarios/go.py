"""Our Go client, against amqp091-go."""

from bench.clients import client_scenarios
from bench.load import Program

BUILD = 'source scripts/go.sh && go -C tests/bench/peers/go build -o "$ROOT/build/go-peers/" ./...'
OURS = Program(["build/go-peers/sidehare"], BUILD, through_daemon=True, quick=False)
AMQP091 = Program(["build/go-peers/amqp091"], BUILD, quick=False)

SCENARIOS = client_scenarios("go", OURS, "amqp091-go", AMQP091)
