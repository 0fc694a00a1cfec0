"""Routing, local transports and middleware: with no broker in the way, their own cost shows."""

from collections.abc import Sequence
from typing import Any

from bench.programs import SIDEHARE
from bench.scenario import Scenario, ratio, versus
from bench.stage import Stage
from bench.transfer import Transfer

# The first of the types that the load program takes in turn.
TYPE = "bench.0000.created"
# "No more" between two noisy figures.
SAME = 1.05

PUBLISH = SIDEHARE.task("publish", types=1)
CONSUME = SIDEHARE.task("consume")


def routed(name: str, types: int, last_word: str) -> Transfer:
    routing = {f"bench.{number:04}.{last_word}": "main" for number in range(types)}
    sender = SIDEHARE.task("publish", types=types)
    return Transfer(name, sender, CONSUME, in_memory=True, config={"routing": routing})


class WithMiddleware(Transfer):
    """Writes the schema and starts the server that the configuration names."""

    def configure(self, stage: Stage) -> dict[str, Any]:
        config = super().configure(stage)
        chain = config["buses"]["default"]["middleware"]
        if "remote" in chain:
            server = stage.serve(SIDEHARE.task("serve", api="middleware"))
            config["middleware"] = {"remote": {"address": server.settings["address"]}}
        return config


def through(name: str, chain: Sequence[str], share: float = 1, **config: Any) -> Transfer:
    config["buses"] = {"default": {"middleware": list(chain)}}
    return WithMiddleware(name, PUBLISH, CONSUME, share=share, in_memory=True, config=config)


SCHEMA = {"validator": {"schemas": {TYPE: __file__.removesuffix(".py") + ".schema.json"}}}
MIDDLEWARE = [
    through("logger", ["logger"], share=0.3),
    through("validator", ["validator"], share=0.3, middleware=SCHEMA),
    through("tracing", ["tracing"]),
    through("remote", ["remote"], share=0.5),
]

SCENARIOS = [
    Scenario(
        "routing",
        "Publishing by type and consuming, in memory, with as many types in use as routes",
        100_000,
        [
            routed("2 types", 2, "created"),
            routed("1,000 types", 1000, "created"),
            routed("2 patterns", 2, "#"),
            routed("1,000 patterns", 1000, "#"),
        ],
        [
            ratio("daemon CPU", "daemon_cpu", f"1,000 {kind}", f"2 {kind}", at_most=SAME)
            for kind in ("types", "patterns")
        ],
    ),
    Scenario(
        "transports",
        "Publishing and consuming side by side, through each kind of transport",
        100_000,
        [
            Transfer("RabbitMQ", PUBLISH, CONSUME, share=0.25),
            Transfer("in-memory", PUBLISH, CONSUME, in_memory=True),
            Transfer(
                "sync",
                SIDEHARE.task("publish", types=1, queue=""),
                SIDEHARE.task("consume", queue=TYPE),
                in_memory=True,
                config={"routing": {TYPE: "sync"}},
            ),
        ],
        versus("RabbitMQ", "in-memory", "sync"),
    ),
    Scenario(
        "middleware",
        "Publishing and consuming in memory, so that each message passes the middleware twice",
        100_000,
        [through("none", []), *MIDDLEWARE],
        versus("none", *(each.name for each in MIDDLEWARE)),
    ),
    Scenario(
        "pool",
        "Draining a full queue with consumer_pool_size, acking each response at once",
        20_000,
        [
            Transfer(
                name,
                receiver=SIDEHARE.task("consume", ack_every=1),
                options={"consumer_pool_size": size} if size else {},
            )
            for name, size in (("no pool", 0), ("pool of 5", 5), ("pool of 100", 100))
        ],
        versus("no pool", "pool of 5", "pool of 100"),
    ),
]
