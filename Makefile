SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help build dist generate deploy demo test lint check-generated test-alerts test-unit test-chart test-clients test-datapath test-kernel test-e2e test-node soak bench

export CGO_ENABLED := 0
# The race detector would otherwise sleep for a second at the end of each package.
export GORACE := atexit_sleep_ms=0

# Puts the tools that were fetched on the PATH, and defines the need_* functions that fetch them.
tools := source scripts/tools.sh;
# The tests of these packages need root.
datapath := ./bpf/... ./lb/... ./node/players/... ./node/mounts/... ./node/csi/...
# These start no goroutine, so the race detector would only make their property tests several times slower.
pure := ./platform/plan
clients := platform/testdata/clients

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

build: ## Build bin/zaroz
	go build -o bin/ ./cmd/zaroz

dist: ## Build a release into dist/; takes VERSION, IMAGE and PLATFORMS
	@scripts/dist.sh

generate: ## Rebuild the BPF objects, the CRDs and the manifests in deploy/
	$(tools) need_generators; go generate ./...; scripts/render.sh

deploy: ## Install into kubectl's current cluster, from IMAGE=registry/name:tag
	@scripts/deploy.sh

demo: ## Start a cluster on this machine, and fill a unit under live players (root)
	@e2e/demo.sh

test: lint check-generated test-alerts test-unit test-chart test-clients test-datapath test-kernel test-e2e ## Everything from here to test-e2e (root)

lint: ## Run go vet, golangci-lint and shellcheck
	go vet -tags e2e,bench,full ./...
	$(tools) need_linters; golangci-lint run; git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

check-generated: ## Fail if `make generate` changes a file
	@scripts/check-generated.sh

test-alerts: ## Test the alert rules with promtool
	$(tools) need_unpacked promtool=prometheus; promtool test rules deploy/monitoring/alerts_test.yaml

# Many of these tests mostly wait, so four packages run at once even on two cores.
test-unit: ## Test all that needs no root, with the race detector
	$(tools) need_api_server; CGO_ENABLED=1 go test -race -p 4 $$(go list ./... | grep -vxFf <(go list $(datapath) $(pure)))
	go test $(pure)

test-chart: ## Install, upgrade and remove the chart and the manifests, with Helm 3 and 4, kubectl and kustomize
	$(tools) need_api_server; need_helm3; go test -count=1 -timeout 30m -tags full ./deploy -run TestInstall

# The generator is built first, so that a slow download does not count towards a test's time limit.
test-clients: ## Test the example matchmaker, the Colyseus example, and clients generated from the OpenAPI file
	go -C $(clients)/go mod download; go -C $(clients)/go tool oapi-codegen -version >/dev/null
	$(tools) need_api_server; need_npm examples/colyseus; need_npm $(clients)/typescript; \
	  go test -count=1 -tags full ./platform ./examples/colyseus -run 'TestExampleMatchmaker|TestGeneratedClients|TestColyseus'

test-datapath: ## Test the BPF programs and mounts on this kernel, and unitdir and public ports at full length (root)
	$(tools) need_debian ip=iproute2 nft=nftables bpftool=bpftool; CGO_ENABLED=1 go test -race -count=1 -tags full $(datapath) ./unitdir
	$(tools) need_api_server; go test -count=1 -tags full ./node/unit -run TestNoPortIsLost

test-kernel: ## Test the BPF programs on Debian's 6.1 kernel, in QEMU
	lb/test-kernel.sh

test-e2e: ## Test on a real cluster; RUN=pattern picks tests (root)
	go test -tags e2e -count=1 -timeout 60m -run '$(RUN)' -v ./e2e

test-node: ## Run a node with cgroup v2 alone and Debian's default limits, in QEMU (root)
	e2e/vm.sh

soak: ## Run the chaos test for SOAK (30m), with SEED=n (root)
	SOAK=$(or $(SOAK),30m) go test -tags e2e -count=1 -timeout 0 -run '^TestChaos$$' -v ./e2e

bench: ## Measure against the baselines, on clusters of its own; ROWS=a,b picks rows (root)
	ROWS='$(ROWS)' go test -C e2e/bench -tags e2e,bench -count=1 -timeout 90m -v
