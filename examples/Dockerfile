# The game server and the matchmaker. From the repository's root:
#   docker build -f examples/Dockerfile -t zaroz-arena:dev .
ARG GO_IMAGE=golang:1.26

FROM $GO_IMAGE AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /out/ ./examples/arena ./examples/matchmaker

FROM scratch
COPY --from=build /out/ /bin/
ENV PATH=/bin
ENTRYPOINT ["arena"]
