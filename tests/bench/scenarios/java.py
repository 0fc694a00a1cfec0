"""Our Java client, against RabbitMQ's."""

from dataclasses import replace

from bench.clients import client_scenarios
from bench.load import Program

BUILD = "source scripts/java.sh && build_java_peers"
JAVA = ["java", "-cp", "build/java-peers:build/java-client/*:build/java-amqp/*"]
OURS = Program([*JAVA, "SidehareLoad"], BUILD, through_daemon=True, quick=False)
AMQP_CLIENT = Program([*JAVA, "AmqpClientLoad"], BUILD, quick=False)

# The JVM compiles code after so many calls, and a batch takes one where a message would. So it
# needs about a million messages to finish compiling our client.
SCENARIOS = [
    replace(scenario, warm_up=10)
    for scenario in client_scenarios("java", OURS, "amqp-client", AMQP_CLIENT, count=100_000)
]
