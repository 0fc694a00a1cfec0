"""Our client for a language, against that language's usual AMQP library."""

from bench.load import Program
from bench.scenario import Scenario, rates, ratio, total_cpu, versus
from bench.transfer import consumer, publisher

# Messages in a run that moves one at a time.
SINGLY = 2000


def client_scenarios(
    language: str,
    ours: Program,
    library: str,
    native: Program,
    count: int = 40_000,
    has_target: bool = True,
) -> list[Scenario]:
    """LANGUAGE-publish and -consume, each also -singly. `library` names the `native` program."""
    plain = [ratio("app CPU", "app_cpu", "sidehare", library), *versus(library, "sidehare")]
    judged = [
        ratio("app CPU", "app_cpu", "sidehare", library, at_most=0.5, target="S3"),
        rates("sidehare", library, at_least=1, target="S3"),
        total_cpu("sidehare", library),
    ]
    saturated = [
        Scenario(
            f"{language}-{mode}",
            f"Our client against {library}, at saturation",
            count,
            [contestant("sidehare", ours), contestant(library, native)],
            judged if has_target else plain,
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
            SINGLY,
            [contestant("sidehare", ours, 1, **limit), contestant(library, native, 1, **limit)],
            plain,
            warm_up=count / 20 / SINGLY,
        )
        for mode, contestant, waiting, limit in (
            ("publish", publisher, "unconfirmed", {"window": 1}),
            ("consume", consumer, "unacked", {"prefetch": 1}),
        )
    ]
    return saturated + singly
