#!/usr/bin/env bash
source "$(dirname "$0")/../../../../scripts/java.sh"

build_java_driver
printf 'java %s -cp %q Driver\n' "${BRIEF_JVM[*]}" "$ROOT/build/java-driver:$ROOT/build/java-client/*"
