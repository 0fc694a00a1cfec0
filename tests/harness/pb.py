"""Every message and enum value of the API, under one name."""

# ruff: noqa: F403
from sidehare.v1.admin_pb2 import *
from sidehare.v1.message_pb2 import *
from sidehare.v1.messaging_pb2 import *
from sidehare.v1.middleware_pb2 import *
from sidehare.v1.patterns_pb2 import *
from sidehare.v1.topology_pb2 import *
