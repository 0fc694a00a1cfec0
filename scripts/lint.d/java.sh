#!/usr/bin/env bash
# Java's layout, Google's rules for Checkstyle, and every warning that the compiler has.
source "$(dirname "$0")/../lib.sh"

select_files '\.java$' "$@"
source scripts/java.sh

fetch_jars java-format com.google.googlejavaformat:google-java-format:1.28.0
format=(java "${BRIEF_JVM[@]}" -cp 'build/java-format/*')
for package in api code file main parser tree util; do
  format+=("--add-exports=jdk.compiler/com.sun.tools.javac.$package=ALL-UNNAMED")
done
format+=(com.google.googlejavaformat.java.Main)
"${format[@]}" --dry-run --set-exit-if-changed "${files[@]}" ||
  die "to mend those files, give them to: ${format[*]@Q} --replace"

fetch_jars checkstyle com.puppycrawl.tools:checkstyle:12.3.1
java "${BRIEF_JVM[@]}" -cp 'build/checkstyle/*' -Dorg.checkstyle.google.severity=error \
  -Dorg.checkstyle.google.suppressionfilter.config=client-stubs/java/checkstyle-suppressions.xml \
  com.puppycrawl.tools.checkstyle.Main -c /google_checks.xml "${files[@]}"

# Maven compiles the client together with its stubs, whose warnings we cannot mend.
build_java_client
compile_java java-lint 'build/java-client/*' client-stubs/java/src/main/java/io/sidehare/*.java
build_java_tests
build_java_driver
build_java_peers
