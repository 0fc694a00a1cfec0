"""What being scraped costs."""

import contextlib
import http.client
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bench.load import BenchError
from bench.meter import Sample
from bench.programs import SIDEHARE
from bench.scenario import Run, Scenario, rates
from bench.stage import Stage
from bench.transfer import Transfer
from harness import PATIENCE, free_port
from harness.process import LOOPBACK

# Far more often than Prometheus would, so that every run has several.
SECONDS_BETWEEN_SCRAPES = 0.2


def scrape_until(stop: threading.Event, port: int) -> None:
    while True:
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, PATIENCE)) as server:
            server.request("GET", "/metrics")
            if b"sidehare_" not in server.getresponse().read():
                raise BenchError("/metrics has none of the daemon's metrics")
        if stop.wait(SECONDS_BETWEEN_SCRAPES):
            return


class Scraped(Transfer):
    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        port = free_port()
        serving = replace(self, config={"server": {"http": f"{LOOPBACK}:{port}"}})
        with Transfer.open(serving, stage) as run, ThreadPoolExecutor(1) as scraper:

            def run_scraped(count: int) -> Sample:
                stop = threading.Event()
                scraping = scraper.submit(scrape_until, stop, port)
                try:
                    return run(count)
                finally:
                    stop.set()
                    scraping.result()

            yield run_scraped


TASKS = (SIDEHARE.task("publish"), SIDEHARE.task("consume"))

SCENARIOS = [
    Scenario(
        "metrics",
        "Publishing and consuming side by side, with /metrics read five times a second",
        50_000,
        [Scraped("scraped", *TASKS), Transfer("no HTTP server", *TASKS)],
        [rates("scraped", "no HTTP server", at_least=0.97)],
        close_call=True,
    )
]
