FROM debian:12-slim AS build
WORKDIR /src

COPY scripts/packages/build.txt scripts/packages/
RUN apt-get update && grep -v '^#' scripts/packages/build.txt | \
    DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends ca-certificates

COPY . .
RUN --mount=type=cache,target=/root/.cache/ccache \
    cmake --preset release -D SIDEHARE_BUILD_TESTS=OFF && \
    cmake --build --preset release --target sidehare
RUN bash scripts/image-root.sh build/release/sidehare /image

FROM scratch
LABEL org.opencontainers.image.title=Sidehare
COPY --from=build /image /
ENV PATH=/usr/bin
USER 7672:7672
# All that is ever written is the socket, so the rest can be read-only.
VOLUME /run/sidehare
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["sidehare", "health", "--live"]
ENTRYPOINT ["sidehare"]
CMD ["run", "-c", "/etc/sidehare/sidehare.yaml"]
