"""Our Java client, against RabbitMQ's."""

from dataclasses import replace

from bench.clients import client_scenarios
from bench.load import Program

BUILD = "source scripts/java.sh && build_java_peers"
# The JVM compiles code after so many calls, and a batch takes one where a message would. By default
# it would need about a million messages to finish compiling our client.
COMPILE_SOONER = "-XX:CompileThresholdScaling=0.2"
JAVA = ["java", COMPILE_SOONER, "-cp", "build/java-peers:build/java-client/*:build/java-amqp/*"]
OURS = Program([*JAVA, "SidehareLoad"], BUILD, through_daemon=True, quick=False)
AMQP_CLIENT = Program([*JAVA, "AmqpClientLoad"], BUILD, quick=False)

SCENARIOS = [
    replace(scenario, warm_up=4)
    for scenario in client_scenarios("java", OURS, "amqp-client", AMQP_CLIENT, count=50_000)
]
