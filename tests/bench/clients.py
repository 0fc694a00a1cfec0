"""Our client for a language, against that language's usual AMQP library."""

from bench.load import Program
from bench.scenario import Scenario, rates, ratio, total_cpu
from bench.transfer import consumer, publisher


def client_scenarios(
    language: str, ours: Program, library: str, native: Program, count: int = 40_000
) -> list[Scenario]:
    """LANGUAGE-publish and LANGUAGE-consume. `library` names the `native` program."""
    return [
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
