package platform

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
)

const maxHealthConnections = 128

// serveHealth answers probes and scrapes until ctx ends. Once a replica is ready it stays so: in an outage it
// is needed to say 503.
func serveHealth(ctx context.Context, address string, c *cluster.Cluster, certified func() bool) error {
	own := prometheus.NewRegistry()
	own.MustRegister(census{c})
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
