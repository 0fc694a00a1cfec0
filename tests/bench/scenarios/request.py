"""Request and reply."""

from bench.load import Program
from bench.programs import RABBITMQ_C, SIDEHARE
from bench.scenario import Scenario, rates, total_cpu
from bench.transfer import Transfer

IN_FLIGHT = 256


def pair(name: str, program: Program) -> Transfer:
    responder = program.task("consume", settle="reply", prefetch=IN_FLIGHT)
    return Transfer(name, program.task("request", window=IN_FLIGHT), responder)


SCENARIOS = [
    Scenario(
        "request",
        "256 calls in flight; request and reply are confirmed, and the request is then acked",
        15_000,
        [pair("sidehare", SIDEHARE), pair("rabbitmq-c", RABBITMQ_C)],
        [rates("sidehare", "rabbitmq-c", at_least=0.8), total_cpu("sidehare", "rabbitmq-c")],
        quick=True,
    )
]
