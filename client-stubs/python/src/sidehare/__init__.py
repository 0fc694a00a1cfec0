"""Publish and consume through the Sidehare daemon. `sidehare.aio` is the same for asyncio."""

from sidehare._blocking import Client, Consumer, Receipt, Receiver, connect
from sidehare._deliveries import Delivery, Incoming, Message
from sidehare._options import Outgoing, Tls
from sidehare._values import HeaderValue
from sidehare.errors import PublishManyError, SidehareError
from sidehare.v1.topology_pb2 import Binding, Exchange, Queue, Topology

__all__ = [
    "Binding",
    "Client",
    "Consumer",
    "Delivery",
    "Exchange",
    "HeaderValue",
    "Incoming",
    "Message",
    "Outgoing",
    "PublishManyError",
    "Queue",
    "Receipt",
    "Receiver",
    "SidehareError",
    "Tls",
    "Topology",
    "connect",
]
