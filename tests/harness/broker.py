"""A private RabbitMQ node."""

import contextlib
import functools
import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from harness.process import LOOPBACK, accepts, free_port, spawn
from harness.waiting import PATIENCE, wait_until

# SIDEHARE_RABBITMQ is the prefix of another installation, such as a conda environment.
PREFIX = Path(os.environ.get("SIDEHARE_RABBITMQ", "/usr"))
# Debian's /usr/sbin wrappers insist on the rabbitmq user, so they are not on this path.
PATH = os.pathsep.join(
    str(folder)
    for folder in (
        PREFIX / "lib/rabbitmq/bin",
        PREFIX / "lib/rabbitmq/sbin",
        *PREFIX.glob("lib/erlang/erts-*/bin"),
        PREFIX / "bin",
        os.defpath,
    )
)
SMALL_VM = "+P 65536 +Q 8192 +sbwt none +sbwtdcpu none +sbwtdio none +SDio 4"
START_TIMEOUT = 180
# A quorum queue that could not dead-letter tries again after this many milliseconds. The default
# of three minutes would outlast a test.
# RabbitMQ 4 is told to deny what 4.3 denies by default; 3.10 ignores that setting.
ADVANCED_CONFIG = """[{rabbit, [
    {dead_letter_worker_publisher_confirm_timeout, 5000},
    {permit_deprecated_features,
     #{transient_nonexcl_queues => false, global_qos => false, queue_master_locator => false}}
]}].
"""


def binary(text: str) -> str:
    """`text` as an Erlang binary, for `Broker.eval`."""
    return f"<<{','.join(map(str, text.encode()))}>>"


class Broker:
    """Listens on loopback only and keeps its data in a temporary folder.

    `config` is extra lines of rabbitmq.conf. With `joins`, it is a node of that broker's cluster.
    Use it in a `with`, or `start` and `close` it.
    """

    def __init__(
        self,
        config: Sequence[str] = (),
        *,
        plugins: Sequence[str] = (),
        port: int | None = None,
        joins: "Broker | None" = None,
    ) -> None:
        self.port = port or free_port()
        self.node = f"sidehare{self.port}@localhost"
        self._temporary = tempfile.TemporaryDirectory(prefix="sidehare-broker-")
        self.folder = Path(self._temporary.name)
        self._distribution_port = free_port()
        self._epmd_port: int = joins._epmd_port if joins else free_port()
        self._cookie: str = joins._cookie if joins else secrets.token_hex(20)
        self._epmd: subprocess.Popen[bytes] | None = None
        self._server: subprocess.Popen[bytes] | None = None

        lines = [f"listeners.tcp.1 = {LOOPBACK}:{self.port}", *config]
        if joins:
            lines.append("cluster_formation.peer_discovery_backend = classic_config")
            for number, node in enumerate((joins.node, self.node), 1):
                lines.append(f"cluster_formation.classic_config.nodes.{number} = {node}")
        (self.folder / "rabbitmq.conf").write_text("\n".join(lines) + "\n")
        (self.folder / "enabled_plugins").write_text(f"[{','.join(plugins)}].\n")
        (self.folder / "advanced.config").write_text(ADVANCED_CONFIG)
        cookie = self.folder / ".erlang.cookie"
        cookie.write_text(self._cookie)
        cookie.chmod(0o400)
        self.env = {
            "PATH": PATH,
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            "ERL_CRASH_DUMP_SECONDS": "0",
            "ERL_EPMD_PORT": str(self._epmd_port),
            # Makes the start script become the server instead of forking it.
            "RABBITMQ_ALLOW_INPUT": "true",
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(self.folder / "advanced.config"),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_CONF_ENV_FILE": str(self.folder / "rabbitmq-env.conf"),
            "RABBITMQ_DIST_PORT": str(self._distribution_port),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "enabled_plugins"),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_NODENAME": self.node,
            "RABBITMQ_SERVER_ERL_ARGS": SMALL_VM,
        }

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def dsn(
        self,
        user: str = "guest",
        password: str = "guest",
        vhost: str = "/",
        port: int | None = None,
    ) -> str:
        user, password, vhost = (quote(part, safe="") for part in (user, password, vhost))
        return f"amqp://{user}:{password}@{LOOPBACK}:{port or self.port}/{vhost}"

    @property
    def running(self) -> bool:
        return self._server is not None and self._server.poll() is None

    @property
    def pid(self) -> int:
        assert self._server is not None
        return self._server.pid

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    @functools.cached_property
    def version_text(self) -> str:
        return self.eval("rabbit_misc:version()").strip('"')

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.version_text.split(".")[:2])

    def start(self) -> None:
        """Returns once it accepts connections. Does nothing if it is running."""
        if self.running:
            return
        if accepts(self.port):
            raise RuntimeError(f"port {self.port} is in use; choose another")
        log = self.folder / "log"
        if not accepts(self._epmd_port):
            epmd = ["epmd", "-address", LOOPBACK, "-port", str(self._epmd_port)]
            self._epmd = spawn(epmd, log, self.env)
            wait_until(lambda: accepts(self._epmd_port), "epmd to listen")
        self._server = spawn(["rabbitmq-server", "-noinput"], log, self.env, self.folder)
        wait_until(lambda: accepts(self.port) or not self.running, "RabbitMQ", START_TIMEOUT)
        if not self.running:
            raise RuntimeError(f"RabbitMQ did not start:\n{self.log[-4000:]}")

    def stop(self) -> None:
        """Shuts down cleanly, keeping the data."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """kill -9, keeping the data."""
        self._end(signal.SIGKILL)

    def restart(self, *, empty: bool = False) -> None:
        """Stops if it is running, and starts on the same port; with `empty`, as a new node."""
        if empty:
            self.kill()
            shutil.rmtree(self.folder / "data")
        self.stop()
        self.start()

    def close(self) -> None:
        self.kill()
        if self._epmd is not None:
            self._epmd.kill()
            self._epmd.wait()
        self._temporary.cleanup()

    def _end(self, how: signal.Signals) -> None:
        if self._server is not None:
            self._server.send_signal(how)
            self._server.wait(START_TIMEOUT)

    def ctl(self, *arguments: str, tool: str = "rabbitmqctl") -> str:
        """Runs a command-line tool. That costs a second of CPU, and `eval` almost none."""
        return self._run([tool, "--quiet", *arguments])

    def eval(self, expression: str) -> str:
        """Evaluates Erlang inside the node, and returns the printed result."""
        address = f"{LOOPBACK}:{self._distribution_port}"
        command = ["erl_call", "-address", address, "-h", f"call{secrets.token_hex(4)}", "-e"]
        result = self._run(command, f"{expression}.\n").strip()
        if not result.startswith("{ok, "):
            raise RuntimeError(f"the broker could not evaluate {expression}: {result}")
        return result.removeprefix("{ok, ").removesuffix("}")

    def query(self, expression: str) -> Any:
        """As `eval`, for a result made of maps, lists, binaries, atoms and numbers."""
        with tempfile.NamedTemporaryFile(dir=self.folder) as file:
            encoded = f"rabbit_json:encode(begin {expression} end)"
            self.eval(f"ok = file:write_file({binary(file.name)}, {encoded})")
            return json.load(file)

    def _run(self, command: list[str], stdin: str = "") -> str:
        result = subprocess.run(
            command, input=stdin, env=self.env, capture_output=True, text=True, timeout=PATIENCE * 4
        )
        if result.returncode != 0:
            raise RuntimeError(f"{command[0]} failed: {result.stdout}{result.stderr}")
        return result.stdout

    def add_vhost(self, name: str) -> None:
        """Adds it with all rights for guest."""
        self.eval(f'ok = rabbit_vhost:add({binary(name)}, <<"tests">>)')
        self.set_permissions("guest", vhost=name)

    def add_user(self, name: str, password: str, **permissions: str) -> None:
        """`permissions` are as for `set_permissions`."""
        self._users("add_user", name, password)
        self.set_permissions(name, **permissions)

    def set_password(self, name: str, password: str) -> None:
        self._users("change_password", name, password)

    def set_permissions(
        self,
        user: str,
        configure: str = ".*",
        write: str = ".*",
        read: str = ".*",
        vhost: str = "/",
    ) -> None:
        self._users("set_permissions", user, vhost, configure, write, read)

    def _users(self, function: str, *arguments: str) -> None:
        listed = ", ".join(map(binary, (*arguments, "tests")))
        self.eval(f"ok = rabbit_auth_backend_internal:{function}({listed})")

    @contextlib.contextmanager
    def alarm(self, resource: str = "memory") -> Iterator[None]:
        """Holds a memory or disk alarm, which blocks every connection that publishes."""
        alarm = f"{{resource_limit, {resource}, node()}}"
        self.eval(f"rabbit_alarm:set_alarm({{{alarm}, []}}), rabbit_alarm:get_alarms()")
        try:
            yield
        finally:
            self.eval(f"rabbit_alarm:clear_alarm({alarm}), rabbit_alarm:get_alarms()")

    @contextlib.contextmanager
    def setting(self, name: str, value: int) -> Iterator[None]:
        """Changes one of the broker's settings for the connections that open meanwhile."""
        # RabbitMQ 4 copies some settings into persistent terms when it starts.
        change = f"application:set_env(rabbit, {name}, {{0}}), persistent_term:put({name}, {{0}})"
        before = self.eval(f"application:get_env(rabbit, {name}, undefined)")
        self.eval(change.format(value))
        try:
            yield
        finally:
            self.eval(change.format(before))

    def queue(self, name: str) -> dict[str, Any]:
        """The `type`, `durable`, `auto_delete`, `exclusive` and `arguments` of a queue."""
        described: dict[str, Any] = self.query(
            f'{{ok, Q}} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, {binary(name)})),'
            " #{type => amqqueue:get_type(Q), durable => amqqueue:is_durable(Q),"
            " auto_delete => amqqueue:is_auto_delete(Q),"
            " exclusive => is_pid(amqqueue:get_exclusive_owner(Q)),"
            " arguments => maps:from_list([{K, V} || {K, _, V} <- amqqueue:get_arguments(Q)])}"
        )
        described["type"] = described["type"].split("_")[1]
        return described

    def prefetches(self, queue: str) -> list[int]:
        """Of each of a queue's consumers."""
        found: list[int] = self.query(
            "[proplists:get_value(prefetch_count, C)"
            ' || C <- rabbit_amqqueue:consumers_all(<<"/">>),'
            f" element(4, proplists:get_value(queue_name, C)) =:= {binary(queue)}]"
        )
        return found

    def connections(self, user: str) -> list[dict[str, Any]]:
        """The `name`, `heartbeat` and number of `channels` of each of a user's connections."""
        described: list[dict[str, Any]] = self.query(
            '[#{name => element(3, lists:keyfind(<<"connection_name">>, 1, Properties)),'
            " heartbeat => Heartbeat, channels => Channels}"
            " || [{_, User}, {_, Properties}, {_, Heartbeat}, {_, Channels}] <-"
            " rabbit_networking:connection_info_all([user, client_properties, timeout, channels]),"
            f" User =:= {binary(user)}]"
        )
        return described

    def close_connections(self, user: str) -> None:
        """Closes them from the broker's side, as an operator would."""
        # A client that loses one connection may close its others before we do.
        self.eval(
            '[catch rabbit_networking:close_connection(Pid, "by a test")'
            " || [{_, User}, {_, Pid}] <- rabbit_networking:connection_info_all([user, pid]),"
            f" User =:= {binary(user)}], ok"
        )

    def delete_queues(self, containing: str) -> None:
        """Deletes every queue that has this text in its name."""
        self.eval(
            '[catch rabbit_amqqueue:delete(Q, false, false, <<"tests">>)'
            " || Q <- rabbit_amqqueue:list(),"
            f" binary:match(element(4, amqqueue:get_name(Q)), {binary(containing)}) =/= nomatch],"
            " ok"
        )


@contextlib.contextmanager
def start_cluster() -> Iterator[list[Broker]]:
    """Three nodes."""
    with Broker() as first, Broker(joins=first) as second, Broker(joins=first) as third:
        yield [first, second, third]
