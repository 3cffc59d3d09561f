version: "2"

run:
  build-tags: [e2e, bench, full]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nilnesserr, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Each rule lists all that its folders may import from this module. Tests may import anything.
    depguard:
      rules:
        helpers:
          files: ["${base-path}/api/**", "${base-path}/internal/apihealth/**", "${base-path}/internal/longpoll/**", "${base-path}/internal/notify/**", "${base-path}/internal/paging/**", "${base-path}/internal/suggest/**", "${base-path}/internal/userdata/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/internal/userdata]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: these depend on nothing else of ours}
        datapath:
          files: ["${base-path}/bpf/**", "${base-path}/lb/**", "${base-path}/node/players/**", "${base-path}/internal/bpfutil/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/bpf, zaroz.dev/zaroz/internal/bpfutil, zaroz.dev/zaroz/internal/notify]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the datapath knows neither signals nor the cluster}
            - {pkg: k8s.io, desc: the datapath does not know Kubernetes}
            - {pkg: sigs.k8s.io, desc: the datapath does not know Kubernetes}
        contract:
          files: ["${base-path}/unitdir/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/internal/longpoll, zaroz.dev/zaroz/internal/userdata]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the contract stands alone}
            - {pkg: k8s.io, desc: the contract does not know Kubernetes}
            - {pkg: sigs.k8s.io, desc: the contract does not know Kubernetes}
            - {pkg: github.com/cilium/ebpf, desc: the contract does not know eBPF}
            - {pkg: github.com/vishvananda, desc: the contract also builds on other systems than Linux}
        # The agent, from the bottom up.
        ports:
          files: ["${base-path}/node/ports/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: zaroz.dev/zaroz, desc: local mode uses this package too}
            - {pkg: k8s.io, desc: local mode needs no cluster}
        node-base:
          files: ["${base-path}/node/checkpoint/**", "${base-path}/node/handover/**", "${base-path}/node/kubenet/**", "${base-path}/node/metrics/**", "${base-path}/node/mounts/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/notify, zaroz.dev/zaroz/lb, zaroz.dev/zaroz/unitdir]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        node-csi:
          files: ["${base-path}/node/csi/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/notify, zaroz.dev/zaroz/node/mounts, zaroz.dev/zaroz/unitdir]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
            - {pkg: k8s.io/client-go, desc: the driver works without the API server}
        node-record:
          files: ["${base-path}/node/record/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/notify
            - zaroz.dev/zaroz/internal/userdata
            - zaroz.dev/zaroz/lb
            - zaroz.dev/zaroz/node/kubenet
            - zaroz.dev/zaroz/node/ports
            - zaroz.dev/zaroz/unitdir
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
            - {pkg: k8s.io/client-go, desc: the record is pure}
        node-sources:
          files: ["${base-path}/node/cri/**", "${base-path}/node/kube/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/apihealth
            - zaroz.dev/zaroz/internal/notify
            - zaroz.dev/zaroz/lb
            - zaroz.dev/zaroz/node/kubenet
            - zaroz.dev/zaroz/node/record
            - zaroz.dev/zaroz/unitdir
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        node-routes:
          files: ["${base-path}/node/routes/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/notify
            - zaroz.dev/zaroz/internal/suggest
            - zaroz.dev/zaroz/lb
            - zaroz.dev/zaroz/node/checkpoint
            - zaroz.dev/zaroz/node/kube
            - zaroz.dev/zaroz/node/kubenet
            - zaroz.dev/zaroz/node/ports
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        node-unit:
          files: ["${base-path}/node/unit/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/notify
            - zaroz.dev/zaroz/lb
            - zaroz.dev/zaroz/node/checkpoint
            - zaroz.dev/zaroz/node/cri
            - zaroz.dev/zaroz/node/kube
            - zaroz.dev/zaroz/node/players
            - zaroz.dev/zaroz/node/ports
            - zaroz.dev/zaroz/node/record
            - zaroz.dev/zaroz/unitdir
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        node:
          files: ["${base-path}/node/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/bpf
            - zaroz.dev/zaroz/internal/
            - zaroz.dev/zaroz/lb
            - zaroz.dev/zaroz/node/
            - zaroz.dev/zaroz/unitdir
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the agent knows the controller only through api}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the agent stays small by using client-go}
        # The controller, from the bottom up.
        platform-base:
          files: ["${base-path}/platform/limit/**", "${base-path}/platform/pki/**", "${base-path}/platform/view/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/apihealth, zaroz.dev/zaroz/internal/suggest]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        platform-plan:
          files: ["${base-path}/platform/plan/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/notify, zaroz.dev/zaroz/platform/view]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: plans are pure functions}
        platform-cluster:
          files: ["${base-path}/platform/cluster/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/apihealth
            - zaroz.dev/zaroz/internal/paging
            - zaroz.dev/zaroz/platform/view
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        platform-reconcilers:
          files: ["${base-path}/platform/allocation/**", "${base-path}/platform/endpoints/**", "${base-path}/platform/disruption/**", "${base-path}/platform/workload/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/notify
            - zaroz.dev/zaroz/platform/cluster
            - zaroz.dev/zaroz/platform/limit
            - zaroz.dev/zaroz/platform/plan
            - zaroz.dev/zaroz/platform/view
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        platform-httpapi:
          files: ["${base-path}/platform/httpapi/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/apihealth
            - zaroz.dev/zaroz/internal/longpoll
            - zaroz.dev/zaroz/internal/userdata
            - zaroz.dev/zaroz/platform/allocation
            - zaroz.dev/zaroz/platform/cluster
            - zaroz.dev/zaroz/platform/limit
            - zaroz.dev/zaroz/platform/plan
          deny:
            - {pkg: zaroz.dev/zaroz, desc: imports run one way; hand the part a function or an interface}
        platform:
          files: ["${base-path}/platform/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/, zaroz.dev/zaroz/platform/]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the controller knows a node only through api}
        status:
          files: ["${base-path}/internal/status/**", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/paging
            - zaroz.dev/zaroz/internal/suggest
            - zaroz.dev/zaroz/platform/view
          deny:
            - {pkg: zaroz.dev/zaroz, desc: status only reads the cluster}
        convert:
          files: ["${base-path}/internal/convert/**", "!$test"]
          list-mode: lax
          allow: [zaroz.dev/zaroz/api, zaroz.dev/zaroz/internal/suggest]
          deny:
            - {pkg: zaroz.dev/zaroz, desc: convert only turns text into text}
            - {pkg: k8s.io/client-go, desc: convert needs no cluster}
        doctor:
          files: ["${base-path}/internal/doctor/*.go", "!$test"]
          list-mode: lax
          allow:
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/doctor/probe
            - zaroz.dev/zaroz/internal/paging
            - zaroz.dev/zaroz/internal/suggest
          deny:
            - {pkg: zaroz.dev/zaroz, desc: the check of traffic uses Zaroz only as its users do}
        doctor-probe:
          files: ["${base-path}/internal/doctor/probe/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: zaroz.dev/zaroz, desc: a unit needs no SDK}
            - {pkg: k8s.io, desc: the probe does not know Kubernetes}
            - {pkg: sigs.k8s.io, desc: the probe does not know Kubernetes}
        dev:
          files: ["${base-path}/internal/dev/**", "!$test"]
          list-mode: lax
          allow:
            - k8s.io/apimachinery/pkg/api/validate/content
            - k8s.io/apimachinery/pkg/util/validation
            - zaroz.dev/zaroz/api
            - zaroz.dev/zaroz/internal/notify
            - zaroz.dev/zaroz/internal/suggest
            - zaroz.dev/zaroz/internal/userdata
            - zaroz.dev/zaroz/node/ports
            - zaroz.dev/zaroz/unitdir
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
