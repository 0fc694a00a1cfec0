"""Real brokers and daemons, on loopback, for the tests, the demo and the benchmark."""

import os

# Both are read when gRPC is imported. No child process uses the parent's channels.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")

from harness import pb
from harness.application import Application
from harness.broker import Broker
from harness.consumer import Consumer, bodies
from harness.daemon import BINARY, Daemon, fails_with, failures, publish_request
from harness.parked import Parked
from harness.peer import Peer
from harness.process import free_port, spawn
from harness.proxy import Proxy
from harness.values import to_fields
from harness.waiting import PATIENCE, wait_until

__all__ = [
    "BINARY",
    "PATIENCE",
    "Application",
    "Broker",
    "Consumer",
    "Daemon",
    "Parked",
    "Peer",
    "Proxy",
    "bodies",
    "fails_with",
    "failures",
    "free_port",
    "pb",
    "publish_request",
    "spawn",
    "to_fields",
    "wait_until",
]
