"""The client's side of `server.http`."""

import contextlib
import http.client
from typing import NamedTuple

from harness.process import LOOPBACK, free_port
from harness.waiting import PATIENCE


class Page(NamedTuple):
    status: int
    content_type: str
    text: str


class Monitor:
    """Has a port of its own: give `address` to the daemon as `server.http`."""

    def __init__(self) -> None:
        self.port = free_port()
        self.address = f"{LOOPBACK}:{self.port}"

    def get(self, path: str, method: str = "GET", timeout: float = PATIENCE) -> Page:
        connection = http.client.HTTPConnection(LOOPBACK, self.port, timeout=timeout)
        with contextlib.closing(connection):
            connection.request(method, path)
            response = connection.getresponse()
            kind = response.headers["Content-Type"]
            return Page(response.status, kind, response.read().decode())

    def metrics(self) -> dict[str, float]:
        """Each sample, by its name and labels as they are written."""
        lines = self.get("/metrics").text.splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}
