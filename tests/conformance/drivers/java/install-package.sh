#!/usr/bin/env bash
# Installs the jar in the local Maven repository, from which a new project takes it.
source "$(dirname "$0")/../../../../scripts/java.sh"

build_java_client
pom=$1/client-stubs/java/pom.xml
# A version of its own, so that the user's local repository never mistakes it for a release.
version=0-test-SNAPSHOT
jars=("$ROOT"/build/java-client/sidehare-*.jar)
cd "$2" || exit
sed "0,/<version>.*</s//<version>$version</" "$pom" >client.xml
maven org.apache.maven.plugins:maven-install-plugin:3.1.4:install-file \
  -Dfile="${jars[0]}" -DpomFile=client.xml
resolve_jars "io.sidehare:sidehare:$version" "$2/lib"
cat >run <<END
#!/bin/sh
exec java ${BRIEF_JVM[*]} -cp '$2/lib/*' "\$1"
END
chmod +x run
