"""Request and reply."""

from bench.load import Program
from bench.programs import RABBITMQ_C, SIDEHARE
from bench.scenario import Scenario, rates, total_cpu, versus
from bench.transfer import Transfer

IN_FLIGHT = 256
UNARY = "sidehare, a call each"


def pair(name: str, program: Program, **settings: str | int) -> Transfer:
    responder = program.task("consume", settle="reply", prefetch=IN_FLIGHT, **settings)
    return Transfer(name, program.task("request", window=IN_FLIGHT, **settings), responder)


SCENARIOS = [
    Scenario(
        "request",
        "256 requests in flight, with RequestStream and ReplyBatch or with Request and Reply;"
        " request and reply are confirmed, and the request is then acked",
        15_000,
        [
            pair("sidehare", SIDEHARE, batch=IN_FLIGHT // 4),
            pair(UNARY, SIDEHARE, api="unary"),
            pair("rabbitmq-c", RABBITMQ_C),
        ],
        [
            rates("sidehare", "rabbitmq-c", at_least=0.8),
            total_cpu("sidehare", "rabbitmq-c"),
            *versus("rabbitmq-c", UNARY),
        ],
        quick=True,
    )
]
