"""Many consumers on one queue."""

from bench.load import Program
from bench.programs import CEILING, RABBITMQ_C, SIDEHARE
from bench.scenario import Scenario, versus
from bench.transfer import Transfer

COUNTS = (1, 10, 100, 1000)


def fed(name: str, program: Program, **settings: int) -> Transfer:
    """All subscribe first, since a full queue would go to the first few."""
    receiver = program.task("consume", **settings)
    return Transfer(name, CEILING.task("publish"), receiver, receiver_only=True)


SCENARIOS = [
    Scenario(
        f"consumers-{count}",
        f"One queue, fed at saturation, with {count:,} streams that ack each response, against as"
        " many consumers on one channel that acks cumulatively",
        15_000,
        [
            fed("sidehare", SIDEHARE, consumers=count, ack_every=1),
            fed("rabbitmq-c", RABBITMQ_C, consumers=count),
        ],
        versus("rabbitmq-c", "sidehare"),
    )
    for count in COUNTS
]
