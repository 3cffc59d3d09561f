# Debian's Mumble server and its libraries, with no shell.
#   docker build -t zaroz-mumble:dev deploy/examples/mumble
FROM debian:12-slim AS debian
RUN apt-get update && apt-get install -y --no-install-recommends mumble-server
RUN set -- /usr/sbin/murmurd /usr/lib/*/qt5/plugins/sqldrivers/libqsqlite.so && mkdir /out && \
    cp --parents "$@" $(ldd "$@" | grep -oP '/\S+(?= \(0x)' | sort -u) /out

FROM scratch
COPY --from=debian /out /
ENTRYPOINT ["/usr/sbin/murmurd"]
