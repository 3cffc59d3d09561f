# Debian's OpenArena server, with the game's data.
#   docker build -t zaroz-openarena:dev deploy/examples/openarena
FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends openarena-server && rm -r /var/lib/apt/lists/*
