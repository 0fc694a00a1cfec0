"""Our client for a language, against that language's usual AMQP library."""

from bench.load import Program
from bench.scenario import Scenario, rates, ratio, total_cpu
from bench.transfer import consumer, publisher


def client_scenarios(
    language: str, ours: Program, library: str, native: Program, count: int = 40_000
) -> list[Scenario]:
    """LANGUAGE-publish and -consume, each also -singly. `library` names the `native` program."""
    saturated = [
        Scenario(
            f"{language}-{mode}",
            f"Our client against {library}, at saturation",
            count,
            [contestant("sidehare", ours), contestant(library, native)],
            [
                ratio("app CPU", "app_cpu", "sidehare", library, at_most=0.5),
                rates("sidehare", library, at_least=1),
                total_cpu("sidehare", library),
            ],
            quick=ours.quick and native.quick,
            # Long enough for a just-in-time compiler.
            warm_up=0.5,
        )
        for mode, contestant in (("publish", publisher), ("consume", consumer))
    ]
    singly = [
        Scenario(
            f"{language}-{mode}-singly",
            f"Our client against {library}, with one {waiting} message at a time",
            count // 20,
            [contestant("sidehare", ours, 1, **limit), contestant(library, native, 1, **limit)],
            [
                ratio("app CPU", "app_cpu", "sidehare", library),
                rates("sidehare", library),
                total_cpu("sidehare", library),
            ],
            warm_up=1,
        )
        for mode, contestant, waiting, limit in (
            ("publish", publisher, "unconfirmed", {"window": 1}),
            ("consume", consumer, "unacked", {"prefetch": 1}),
        )
    ]
    return saturated + singly
