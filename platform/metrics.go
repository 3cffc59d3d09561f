package platform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

const maxHealthConnections = 128

// serveHealth answers probes and scrapes until ctx ends. A replica that has become ready stays ready, because in an
// outage it is needed to answer callers with 503.
func serveHealth(ctx context.Context, address string, c *cluster.Cluster, allocator *allocation.Allocator, certified func() bool) error {
	own := prometheus.NewRegistry()
	own.MustRegister(gauges{c}, allocator.Ends, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "zaroz_controller_queued_calls", Help: "Offers, backfills, releases and lookups that wait for their turn on this replica.",
	}, func() float64 { return float64(allocator.Queued()) }))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{metrics.Registry, own}, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 500*time.Millisecond)
		defer cancel()
		if c.Synced(ctx) != nil || !certified() {
			http.Error(w, "waiting for the first lists from the API server, and for a certificate", http.StatusServiceUnavailable)
		}
	})
	server := limit.NewServer(address, mux, maxHealthConnections)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve health and metrics: %w", err)
	}
	return nil
}

var (
	reachableDesc   = prometheus.NewDesc("zaroz_controller_api_reachable", "Whether the Kubernetes API server answers.", nil, nil)
	leadingDesc     = prometheus.NewDesc("zaroz_controller_leading", "Whether this replica runs the reconcilers.", nil, nil)
	unitsDesc       = prometheus.NewDesc("zaroz_controller_units", "Units by phase.", []string{"phase"}, nil)
	poolDesc        = prometheus.NewDesc("zaroz_workload_units", "The counts in a Workload's status.", []string{"workload_namespace", "workload", "state"}, nil)
	playersDesc     = prometheus.NewDesc("zaroz_unit_players", "A running unit's players, where its node can tell.", []string{"workload_namespace", "workload", "unit"}, nil)
	noShowDesc      = prometheus.NewDesc("zaroz_workload_no_show_allocations", "Matches to which nobody has come for ten minutes.", []string{"workload_namespace", "workload"}, nil)
	agentDesc       = prometheus.NewDesc("zaroz_controller_agent_running", "Whether an agent runs on a Ready node that should have one.", []string{"node"}, nil)
	allocationsDesc = prometheus.NewDesc("zaroz_controller_allocations", "Allocations by phase.", []string{"phase"}, nil)
)

// gauges reads its values from the stores at each scrape. Only the leader reports the cluster's counts.
type gauges struct{ *cluster.Cluster }

// Describe sends nothing, which makes this an unchecked collector: which gauges there are depends on who leads.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (c gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int32, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	one := map[bool]int32{true: 1}
	gauge(reachableDesc, one[c.Health.Reachable()])
	gauge(leadingDesc, one[c.Leading()])
	if !c.Leading() {
		return
	}
	units := map[api.Phase]int32{api.PhaseStarting: 0, api.PhaseRunning: 0, api.PhaseDraining: 0, api.PhaseStopped: 0, api.PhaseFailed: 0}
	for _, u := range c.Units.All() {
		units[cmp.Or(u.Status.Phase, api.PhaseStarting)]++
		if players := u.Status.Players; players != nil && u.Status.Phase.Live() {
			gauge(playersDesc, *players, u.Namespace, u.Spec.Workload, u.Name)
		}
	}
	for phase, n := range units {
		gauge(unitsDesc, n, string(phase))
	}
	c.collectNoShows(out)
	for node, runs := range c.agentsByNode() {
		gauge(agentDesc, one[runs], node)
	}
	allocations := map[api.AllocationPhase]int32{api.Pending: 0, api.Allocated: 0}
	for _, al := range c.Allocations.All() {
		allocations[al.Status.Phase]++
	}
	for phase, n := range allocations {
		gauge(allocationsDesc, n, string(phase))
	}
	for _, w := range c.Workloads.All() {
		s := w.Status
		for state, n := range map[string]int32{
			"desired": s.DesiredReplicas, "ready": s.ReadyReplicas, "free": s.FreeReplicas,
			"allocated": s.AllocatedReplicas, "draining": s.DrainingReplicas,
		} {
			gauge(poolDesc, n, w.Namespace, w.Name, state)
		}
	}
}

func (c gauges) collectNoShows(out chan<- prometheus.Metric) {
	for _, workload := range c.Units.IndexKeys(cluster.ByWorkload) {
		var count float64
		for _, u := range c.Units.By(cluster.ByWorkload, workload) {
			if u.Claim() != nil && c.View.Unit(u).Awaited(c.Clock.Now()) >= view.NoShowHint {
				count++
			}
		}
		if workload.Name != "" {
			out <- prometheus.MustNewConstMetric(noShowDesc, prometheus.GaugeValue, count, workload.Namespace, workload.Name)
		}
	}
}

// agentsByNode says of each Ready node that the DaemonSet selects whether an agent runs there. Prometheus cannot tell by
// itself, because a pod that is refused or not scheduled gives it no target.
func (c gauges) agentsByNode() map[string]bool {
	runs := map[string]bool{}
	for _, set := range c.DaemonSets.All() {
		pod := &corev1.Pod{Spec: set.Spec.Template.Spec}
		pod.Spec.Containers = nil // A node that is too small for the agent should have one all the same.
		for _, node := range c.Nodes.All() {
			if view.ReadyCondition(node).Status == corev1.ConditionTrue && plan.Fits(pod, nil, node) {
				runs[node.Name] = slices.ContainsFunc(c.Agents.By(cluster.ByNode, cluster.KeyOf(node)), view.AgentRuns)
			}
		}
	}
	return runs
}
