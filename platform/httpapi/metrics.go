package httpapi

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var durations = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
	Name:    "zaroz_api_request_duration_seconds",
	Help:    "Time to answer a call to the HTTPS API, with any wait that it asked for.",
	Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60},
}, []string{"call", "code"})

func measured(call string, handler http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(durations.MustCurryWith(prometheus.Labels{"call": call}), handler)
}
