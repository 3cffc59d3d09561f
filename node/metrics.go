package node

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"zaroz.dev/zaroz/api"
)

// metrics are those that are counted as things happen. The rest is read at each scrape.
type metrics struct {
	signals prometheus.Histogram
	writes  *prometheus.CounterVec
}

func newMetrics() metrics {
	m := metrics{
		signals: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "zaroz_signal_duration_seconds", Help: "From reading a signal until it is in the map and the checkpoint.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 2, 15),
		}),
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "zaroz_api_writes_total", Help: "Writes of Units and their pods, by result: ok, stale or error.",
		}, []string{"result"}),
	}
	for _, result := range []string{"ok", "stale", "error"} {
		m.writes.WithLabelValues(result)
	}
	return m
}

var (
	unitsDesc     = prometheus.NewDesc("zaroz_units", "The node's units, by InSet or the reason why not.", []string{"state"}, nil)
	behindDesc    = prometheus.NewDesc("zaroz_units_behind", "Units whose map entry, checkpoint or files cannot be written.", nil, nil)
	reachableDesc = prometheus.NewDesc("zaroz_api_reachable", "1 while the API server answers.", nil, nil)
	flowsDesc     = prometheus.NewDesc("zaroz_flows", "Flows in the table, confirmed or new.", []string{"state"}, nil)
	relayedDesc   = prometheus.NewDesc("zaroz_relayed_flows", "Live flows that are passed on to other nodes.", nil, nil)
	capacityDesc  = prometheus.NewDesc("zaroz_flow_capacity", "How many confirmed flows the table holds.", nil, nil)
	otherDesc     = prometheus.NewDesc("zaroz_datapath_events_total", "The datapath's other counters.", []string{"event"}, nil)
	// counterDescs gives the metric for a datapath counter by the first word of its name.
	counterDescs = map[string]*prometheus.Desc{
		"new":     prometheus.NewDesc("zaroz_new_flows_total", "Flows that were given a unit, by path.", []string{"path"}, nil),
		"refused": prometheus.NewDesc("zaroz_refusals_total", "Flows that were refused.", []string{"reason"}, nil),
		"dropped": prometheus.NewDesc("zaroz_drops_total", "Packets that were dropped.", []string{"reason"}, nil),
	}
)

func (a *agent) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	states := map[api.Reason]int{
		"": 0, api.ReasonShutDown: 0, api.ReasonDraining: 0, api.ReasonNotRunning: 0,
		api.ReasonWaitingForReady: 0, api.ReasonPodNotReady: 0, api.ReasonNotAccepting: 0,
	}
	var behind, reachable int
	for _, u := range a.units.all() {
		u.mu.Lock()
		states[u.rec.outOfSet()]++
		if u.behind {
			behind++
		}
		u.mu.Unlock()
	}
	for reason, n := range states {
		gauge(unitsDesc, n, cmp.Or(string(reason), "InSet"))
	}
	gauge(behindDesc, behind)
	if a.cluster.reach.ok() {
		reachable = 1
	}
	gauge(reachableDesc, reachable)

	stats, err := a.datapath.Stats()
	if err != nil {
		out <- prometheus.NewInvalidMetric(flowsDesc, err)
		return
	}
	gauge(flowsDesc, stats.Flows, "confirmed")
	gauge(flowsDesc, stats.NewFlows, "new")
	gauge(relayedDesc, stats.Relayed)
	gauge(capacityDesc, stats.MaxFlows)
	for name, n := range stats.Counters {
		word, label, _ := strings.Cut(name, "_")
		desc := counterDescs[word]
		if desc == nil {
			desc, label = otherDesc, name
		}
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), label)
	}
}

// serveMetrics listens only while this agent serves the node, since its successor needs the same port.
// A port that is taken is no reason to leave the units alone.
func (a *agent) serveMetrics(ctx context.Context) {
	if a.MetricsAddress == "" {
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(a.metrics.signals, a.metrics.writes, prometheus.CollectorFunc(a.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})

	for ok := true; ok; ok = bell(nil).wait(ctx, time.Minute) {
		listener, err := net.Listen("tcp", a.MetricsAddress)
		if err == nil {
			err = serveHTTP(ctx, netutil.LimitListener(listener, 32), mux)
		}
		if err != nil {
			a.Log.Error("cannot serve metrics; choose another --metrics-address", "error", err)
		}
	}
}
