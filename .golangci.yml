version: "2"

run:
  build-tags: [e2e, bench]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nilnesserr, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Which folder may know about what. docs/architecture.md says why.
    depguard:
      rules:
        datapath:
          files: ["${base-path}/bpf/**", "${base-path}/lb/**"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/bpf, zaroz.dev/zaroz/lb]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the datapath knows neither signals nor the cluster}
            - {pkg: k8s.io, desc: the datapath does not know Kubernetes}
            - {pkg: sigs.k8s.io, desc: the datapath does not know Kubernetes}
        players:
          files: ["${base-path}/node/players/**"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/bpf]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: players knows a pod only by its network namespace}
            - {pkg: k8s.io, desc: players does not know Kubernetes}
            - {pkg: sigs.k8s.io, desc: players does not know Kubernetes}
        unitdir:
          files: ["${base-path}/unitdir/**"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/internal/longpoll, zaroz.dev/zaroz/unitdir]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the contract stands alone}
            - {pkg: k8s.io, desc: the contract does not know Kubernetes}
            - {pkg: sigs.k8s.io, desc: the contract does not know Kubernetes}
            - {pkg: github.com/cilium/ebpf, desc: the contract does not know eBPF}
            - {pkg: github.com/vishvananda, desc: the contract builds off Linux too}
        node:
          files: ["${base-path}/node/**"]
          list-mode: lax
          deny:
            - {pkg: zaroz.dev/zaroz/platform, desc: agent and controller share only api}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the agent stays small with client-go}
        platform:
          files: ["${base-path}/platform/**"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/apihealth, zaroz.dev/zaroz/internal/testenv, zaroz.dev/zaroz/internal/userdata, zaroz.dev/zaroz/internal/longpoll, zaroz.dev/zaroz/internal/paging, zaroz.dev/zaroz/platform]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the controller knows a node only through api}
        status:
          files: ["${base-path}/internal/status/**"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/paging, zaroz.dev/zaroz/platform/plan, zaroz.dev/zaroz/internal/suggest]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: status reads only the cluster and judges units as the controller does}
        leaves:
          files: ["${base-path}/api/**", "${base-path}/internal/longpoll/**", "${base-path}/internal/paging/**", "${base-path}/internal/suggest/**"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: these depend on nothing of ours}
        dev:
          files: ["${base-path}/internal/dev/**"]
          list-mode: lax
          allow: [k8s.io/apimachinery/pkg/api/validate/content, zaroz.dev/zaroz/internal/dev, zaroz.dev/zaroz/internal/suggest, zaroz.dev/zaroz/unitdir]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: local mode needs only the contract}
            - {pkg: k8s.io, desc: local mode needs no cluster}
        examples:
          files: ["${base-path}/examples/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: zaroz.dev/zaroz, desc: a unit needs no SDK}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
