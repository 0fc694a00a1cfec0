"""TLS, between the application and the daemon and between the daemon and the broker."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.load import Task
from bench.programs import RABBITMQ_C, SIDEHARE
from bench.scenario import Run, Scenario, versus
from bench.stage import Stage
from bench.transfer import Transfer, one_way
from harness import free_port
from harness.certificates import Authority, Identity
from harness.process import LOOPBACK


def certify(stage: Stage) -> tuple[Path, Identity]:
    """A CA's certificate, and an identity for a server on loopback."""
    authority = Authority(stage.new_folder())
    # rabbitmq-c 0.11 looks for an address among the host names.
    return authority.cert, authority.issue(LOOPBACK, f"IP:{LOOPBACK},DNS:{LOOPBACK}")


def trusting(transfer: Transfer, **settings: str) -> Transfer:
    def changed(task: Task | None) -> Task | None:
        return task and Task(task.program, {**task.settings, **settings})

    return replace(transfer, sender=changed(transfer.sender), receiver=changed(transfer.receiver))


class ToDaemon(Transfer):
    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        ca, identity = certify(stage)
        # The driver's own calls go to a Unix socket, which has no TLS.
        address, socket = f"{LOOPBACK}:{free_port()}", f"unix:{stage.new_folder()}/sidehare.sock"
        server = {"listen": [socket, address], "tls": identity.options}
        secured = replace(self, config={"server": server}, address=socket)
        with Transfer.open(trusting(secured, address=address, ca_file=str(ca)), stage) as run:
            yield run


class ToBroker(Transfer):
    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        ca, identity = certify(stage)
        listener = f'{{"{LOOPBACK}", {(port := free_port())}}}'
        files = f'[{{certfile, "{identity.cert}"}}, {{keyfile, "{identity.key}"}}]'
        stage.broker.eval(
            "{ok, _} = application:ensure_all_started(ssl),"
            f" ok = rabbit_networking:start_ssl_listener({listener}, {files}, 1)"
        )
        stage.callback(stage.broker.eval, f"rabbit_networking:stop_tcp_listener({listener})")

        dsn = stage.broker.dsn(stage.name, stage.name, stage.name, port).replace("amqp", "amqps", 1)
        if any(program.through_daemon for program in self.programs()):
            transport = {"dsn": dsn, "options": {"tls": {"ca_file": str(ca)}}}
            secured: Transfer = replace(self, config={"transports": {"main": transport}})
        else:
            secured = trusting(self, dsn=dsn, ca_file=str(ca))
        with Transfer.open(secured, stage) as run:
            yield run


SCENARIOS = [
    Scenario(
        f"tls-{mode}",
        "TLS to the daemon, against a Unix socket; TLS to the broker, against rabbitmq-c with it",
        20_000,
        [
            Transfer("Unix socket", *one_way(SIDEHARE.task(mode))),
            ToDaemon("TLS to the daemon", *one_way(SIDEHARE.task(mode))),
            ToBroker("TLS to the broker", *one_way(SIDEHARE.task(mode))),
            ToBroker("rabbitmq-c with TLS", *one_way(RABBITMQ_C.task(mode))),
        ],
        [
            *versus("Unix socket", "TLS to the daemon"),
            *versus("rabbitmq-c with TLS", "TLS to the broker"),
        ],
    )
    for mode in ("publish", "consume")
]
