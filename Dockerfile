ARG GO_IMAGE=golang:1.26

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
# The BPF objects are committed, so this needs no C compiler.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -ldflags='-s -w' -o /zaroz ./cmd/zaroz

FROM scratch
COPY --from=build /zaroz /zaroz
ENTRYPOINT ["/zaroz"]
