"""The C++ load programs. peers/native/load.cc lists the settings that they take."""

from bench.load import Program
from harness.daemon import ROOT

BUILT = ROOT / "build/release"

CEILING = Program([BUILT / "bench_amqp", "--api=ceiling"], "build bench_amqp")
RABBITMQ_C = Program([BUILT / "bench_amqp", "--api=ordinary"], "build bench_amqp")
SIDEHARE = Program([BUILT / "bench_grpc"], "build bench_grpc", through_daemon=True)
