"""The standard workload with one thing changed, against ordinary rabbitmq-c."""

from bench.load import Program
from bench.programs import RABBITMQ_C, SIDEHARE
from bench.scenario import Scenario, rates
from bench.transfer import Transfer

MIB = 1 << 20
BOTH = ("publish", "consume")


def varied(
    name: str,
    description: str,
    count: int,
    modes: tuple[str, ...] = BOTH,
    queue_type: str = "classic",
    at_least: float | None = None,
    **settings: str | int,
) -> Scenario:
    def contestant(who: str, program: Program, mode: str) -> Transfer:
        task = program.task(mode, **settings)
        sender, receiver = (task, None) if mode == "publish" else (None, task)
        return Transfer(f"{who} {mode}", sender, receiver, queue_type=queue_type)

    programs = {"sidehare": SIDEHARE, "rabbitmq-c": RABBITMQ_C}
    bound = {} if at_least is None else {"at_least": at_least}
    return Scenario(
        name,
        description,
        count,
        [contestant(who, program, mode) for mode in modes for who, program in programs.items()],
        [rates(f"sidehare {mode}", f"rabbitmq-c {mode}", **bound) for mode in modes],
    )


def large(
    name: str, description: str, size: int, count: int, at_least: float | None = None
) -> Scenario:
    """With at most 32 MiB in flight."""
    in_flight = min(250, 32 * MIB // size)
    settings = {"size": size, "window": in_flight, "prefetch": in_flight}
    batch = max(1, MIB // size)
    description += f", at most {in_flight} in flight"
    return varied(name, description, count, BOTH, "classic", at_least, batch=batch, **settings)


SCENARIOS = [
    varied("size-16B", "Bodies of 16 bytes", 30_000, size=16),
    large("size-32KiB", "Bodies of 32 KiB", 32 << 10, 4000),
    large("size-1MiB", "Bodies of 1 MiB", MIB, 300, at_least=0.8),
    large("size-8MiB", "Bodies of 8 MiB", 8 * MIB, 16),
    varied("headers", "30 headers on each message", 10_000, headers=30),
    varied("quorum", "A quorum queue", 15_000, queue_type="quorum"),
    varied("prefetch-1", "One delivery at a time", 3000, ("consume",), prefetch=1),
    varied(
        "slow-head",
        "The first delivery is acked last, which rules out cumulative acks",
        25_000,
        ("consume",),
        slow_head="true",
    ),
]
