"""Our C++ client, against rabbitmq-c."""

from bench.clients import client_scenarios
from bench.load import Program
from bench.programs import BUILT, RABBITMQ_C

OURS = Program([BUILT / "bench_cpp"], "build bench_cpp", through_daemon=True, quick=False)

SCENARIOS = client_scenarios("cpp", OURS, "rabbitmq-c", RABBITMQ_C, 20_000, has_target=False)
