"""The standard workload, as fast as it goes."""

from bench.programs import CEILING, RABBITMQ_C, SIDEHARE
from bench.scenario import Comparison, Scenario, rates, total_cpu, versus
from bench.transfer import consumer, publisher

COUNT = 40_000
CUMULATIVE = "rabbitmq-c, cumulative acks"


def targets(of_ceiling: float, of_cpu: float) -> list[Comparison]:
    ours, theirs = [("sidehare", "daemon_cpu")], [("rabbitmq-c", "app_cpu")]
    return [
        rates("sidehare", "ceiling", at_least=of_ceiling, target="S1"),
        rates("sidehare", "rabbitmq-c", at_least=1, target="S1"),
        Comparison("daemon CPU / rabbitmq-c's", ours, theirs, at_most=of_cpu, target="S2"),
        total_cpu("sidehare", "rabbitmq-c"),
        Comparison("daemon MB", [("sidehare", "memory")], at_most=32, target="S6"),
    ]


SCENARIOS = [
    Scenario(
        "publish",
        "Confirmed publishes into a queue with no consumer; PublishStream in batches of 100",
        COUNT,
        [
            publisher("sidehare", SIDEHARE),
            publisher("ceiling", CEILING),
            publisher("rabbitmq-c", RABBITMQ_C),
        ],
        targets(of_ceiling=0.95, of_cpu=0.5),
        quick=True,
        close_call=True,
    ),
    Scenario(
        "consume",
        "Draining a full queue; plain rabbitmq-c acks each message, the others in groups",
        COUNT,
        [
            consumer("sidehare", SIDEHARE),
            consumer("ceiling", CEILING),
            consumer("rabbitmq-c", RABBITMQ_C, ack_every=1),
            consumer(CUMULATIVE, RABBITMQ_C),
        ],
        [*targets(of_ceiling=0.85, of_cpu=1), *versus(CUMULATIVE, "sidehare")],
        quick=True,
        close_call=True,
    ),
]
