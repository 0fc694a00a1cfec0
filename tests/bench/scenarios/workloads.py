"""The standard workload with one thing changed, against ordinary rabbitmq-c."""

import random
from typing import Any

from bench.programs import RABBITMQ_C, SIDEHARE
from bench.scenario import Scenario, rates, total_cpu
from bench.transfer import Transfer, one_way

MIB = 1 << 20
BOTH = ("publish", "consume")
# From 16 bytes to 256 KiB, so that nothing is tuned to the fixed sizes alone.
RANDOM_SIZE = round(2 ** random.uniform(4, 18))


def varied(
    name: str,
    description: str,
    count: int,
    modes: tuple[str, ...] = BOTH,
    queue_type: str = "classic",
    goal: dict[str, Any] | None = None,
    **settings: str | int,
) -> Scenario:
    contestants = [
        Transfer(f"{who} {mode}", *one_way(program.task(mode, **settings)), queue_type=queue_type)
        for mode in modes
        for who, program in (("sidehare", SIDEHARE), ("rabbitmq-c", RABBITMQ_C))
    ]
    pairs = [(f"sidehare {mode}", f"rabbitmq-c {mode}") for mode in modes]
    comparisons = [rates(*pair, **goal or {}) for pair in pairs]
    comparisons += [total_cpu(*pair) for pair in pairs]
    return Scenario(name, description, count, contestants, comparisons)


def sized(name: str, size: int, count: int, **goal: Any) -> Scenario:
    """With at most 32 MiB in flight, and about 1 MiB in a batch."""
    in_flight = min(250, 32 * MIB // size)
    settings = {"size": size, "window": in_flight, "prefetch": in_flight}
    batch = max(1, min(100, MIB // size))
    description = f"Bodies of {size:,} bytes, at most {in_flight} in flight"
    return varied(name, description, count, BOTH, "classic", goal, batch=batch, **settings)


SCENARIOS = [
    varied("size-16B", "Bodies of 16 bytes", 20_000, size=16),
    sized("size-32KiB", 32 << 10, 4000),
    sized("size-1MiB", MIB, 300, at_least=0.8, target="S8"),
    sized("size-8MiB", 8 * MIB, 16),
    sized("size-random", RANDOM_SIZE, 128 * MIB // (RANDOM_SIZE + 10_000)),
    varied("headers", "30 headers on each message", 10_000, headers=30),
    varied("quorum", "A quorum queue", 15_000, queue_type="quorum"),
    varied("prefetch-1", "One delivery at a time", 3000, ("consume",), prefetch=1),
    varied(
        "slow-head",
        "The first delivery is acked last, which rules out cumulative acks",
        20_000,
        ("consume",),
        order="slow-head",
    ),
    varied(
        "shuffled-acks",
        "A quarter of the prefetch is held, and each delivery lets a random one of those be acked",
        20_000,
        ("consume",),
        order="random",
    ),
]
