package metrics

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

// Metrics are those that are counted as things happen.
type Metrics struct {
	Signals prometheus.Histogram
	Writes  *prometheus.CounterVec
}

// New returns Metrics that stand at zero.
func New() Metrics {
	m := Metrics{
		Signals: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "zaroz_signal_duration_seconds", Help: "From reading a signal until it is in the map and the checkpoint.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 2, 15),
		}),
		Writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "zaroz_api_writes_total", Help: "Writes of Units and their pods, by result: ok, stale or error.",
		}, []string{"result"}),
	}
	for _, result := range []string{"ok", "stale", "error"} {
		m.Writes.WithLabelValues(result)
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

// Sources are read at each scrape.
type Sources struct {
	// Units counts the units by the reason for being out of the set, and those that lag behind their record.
	Units     func() (byReason map[api.Reason]int, behind int)
	Reachable func() bool
	Datapath  func() (lb.Stats, error)
}

// Handler answers a scrape.
func (m Metrics) Handler(s Sources) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.Signals, m.Writes, prometheus.CollectorFunc(s.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (s Sources) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	units, behind := s.Units()
	for _, reason := range []api.Reason{
		"", api.ReasonShutDown, api.ReasonDraining, api.ReasonNotRunning, api.ReasonNoPublicPort,
		api.ReasonWaitingForReady, api.ReasonPodNotReady, api.ReasonNotAccepting,
	} {
		gauge(unitsDesc, units[reason], cmp.Or(string(reason), "InSet"))
	}
	gauge(behindDesc, behind)
	gauge(reachableDesc, map[bool]int{true: 1}[s.Reachable()])

	stats, err := s.Datapath()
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
