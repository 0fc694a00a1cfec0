#!/usr/bin/env bash
# What is particular to the Java client. tests/conformance has the rest.
source "$(dirname "$0")/../java.sh"

build_java_tests
export SIDEHARE_BINARY=${SIDEHARE_BINARY:-$ROOT/build/release/sidehare}
exec java "${BRIEF_JVM[@]}" -cp 'build/java-tests:build/java-client/*:build/junit/*' \
  org.junit.platform.console.ConsoleLauncher execute --select-class ClientTest \
  --fail-if-no-tests --disable-banner --details=summary
