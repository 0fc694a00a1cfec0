# shellcheck shell=bash
# Builds Java, always into the cache: nothing is compiled again until its sources change.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

need_toolchain javac default-jdk-headless
need_toolchain mvn maven

# For a JVM that ends before the optimising compiler would pay off.
BRIEF_JVM=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC)
COPY_DEPENDENCIES=org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies

maven() { MAVEN_OPTS="${BRIEF_JVM[*]} ${MAVEN_OPTS-}" mvn --batch-mode --quiet "$@" >&2; }

sources_key() { find "$@" -type f -print0 | sort -z | xargs -0 sha256sum; }

package_java_client() {
  mkdir -p "$1/source"
  cp --recursive --parents proto client-stubs/java/{pom.xml,src} "$1/source"
  maven --file "$1/source/client-stubs/java" package "$COPY_DEPENDENCIES" -DoutputDirectory="$1"
  mv "$1"/source/client-stubs/java/target/*.jar "$1"
  rm -r "$1/source"
}

# Puts the client's jar, and those that it needs, in build/java-client.
build_java_client() {
  cached_tool java-client "$(sources_key proto client-stubs/java/{pom.xml,src})" package_java_client
}

# resolve_jars GROUP:ARTIFACT:VERSION... FOLDER leaves there what a project that has those
# dependencies runs with.
resolve_jars() {
  local folder=${*: -1} dependencies='' coordinates group artifact version
  for coordinates in "${@:1:$#-1}"; do
    IFS=: read -r group artifact version <<<"$coordinates"
    dependencies+="<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
    dependencies+="<version>$version</version></dependency>"
  done
  mkdir -p "$folder"
  cat >"$folder/pom.xml" <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>local</artifactId><version>1</version>
  <dependencies>$dependencies</dependencies>
</project>
END
  maven --file "$folder" "$COPY_DEPENDENCIES" -DoutputDirectory="$folder"
}

# fetch_jars NAME GROUP:ARTIFACT:VERSION... puts them in build/NAME.
fetch_jars() { cached_tool "$1" "${*:2}" resolve_jars "${@:2}"; }

# compile_java NAME CLASS_PATH SOURCE... puts the classes in build/NAME. A warning is an error.
compile_java() {
  local key
  key="$(readlink build/java-client) $2 $(sources_key "${@:3}")"
  cached_tool "$1" "$key" javac "${BRIEF_JVM[@]/#/-J}" --release 17 -encoding UTF-8 -proc:none \
    -Xlint:all,-path -Werror --class-path "$2" "${@:3}" -d
}

build_java_driver() {
  build_java_client
  compile_java java-driver 'build/java-client/*' tests/conformance/drivers/java/*.java
}

build_java_peers() {
  build_java_client
  fetch_jars java-amqp com.rabbitmq:amqp-client:5.38.0 org.slf4j:slf4j-nop:1.7.36
  compile_java java-peers 'build/java-client/*:build/java-amqp/*' tests/bench/peers/java/*.java
}

build_java_tests() {
  build_java_client
  fetch_jars junit org.junit.platform:junit-platform-console-standalone:6.0.3
  compile_java java-tests 'build/java-client/*:build/junit/*' client-stubs/java/tests/*.java
}
