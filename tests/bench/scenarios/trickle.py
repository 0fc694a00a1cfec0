"""1,000 messages a second, where nothing batches."""

import contextlib
from collections.abc import Iterator, Sequence

from bench.load import Program
from bench.meter import Sample
from bench.programs import CEILING, RABBITMQ_C, SIDEHARE
from bench.scenario import Comparison, Contestant, Run, Scenario, total_cpu
from bench.stage import Stage
from bench.transfer import Transfer, publisher

RATE = 1000
BARE = "bare gRPC call"


class BareCall(Contestant):
    """The same Publish call, to a server that answers at once."""

    def programs(self) -> Sequence[Program]:
        return [SIDEHARE]

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        server = stage.serve(SIDEHARE.task("serve", api="bare"))
        task = SIDEHARE.task("publish", api="unary", rate=RATE)
        client = stage.start(task, address=server.settings["address"])

        def run(count: int) -> Sample:
            with stage.timed(count, [client, server]) as sample:
                client.begin(count)
                sample.update(client.result())
            del sample["broker_cpu"]
            return sample

        yield run


def latency(percentile: str, at_most: float) -> Comparison:
    return Comparison(
        f"{percentile}: sidehare / (rabbitmq-c + {BARE})",
        [("sidehare", percentile)],
        [("rabbitmq-c", percentile), (BARE, percentile)],
        at_most=at_most,
        target="S5",
    )


def fed(name: str, program: Program) -> Transfer:
    feeder = CEILING.task("publish", rate=RATE)
    return Transfer(name, feeder, program.task("consume", ack_every=1), receiver_only=True)


SCENARIOS = [
    Scenario(
        "trickle-publish",
        "Single publishes at 1,000 a second, each timed until its confirm",
        1500,
        [
            publisher("sidehare", SIDEHARE, api="unary", rate=RATE),
            publisher("rabbitmq-c", RABBITMQ_C, rate=RATE),
            BareCall(BARE),
        ],
        [latency("p50", 1.25), latency("p99", 1.5), total_cpu("sidehare", "rabbitmq-c")],
        quick=True,
    ),
    Scenario(
        "trickle-consume",
        "Consuming and acking messages that arrive at 1,000 a second",
        1000,
        [fed("sidehare", SIDEHARE), fed("rabbitmq-c", RABBITMQ_C)],
        [total_cpu("sidehare", "rabbitmq-c")],
        quick=True,
    ),
]
