package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
)

// Server answers on one replica, leader or not.
type Server struct {
	cluster   *cluster.Cluster
	allocator allocator
	access    *access
	calls     *limit.Shares
	callRates *limit.Rates
}

// allocator is what the API needs of an allocation.Allocator.
type allocator interface {
	Known(workload cluster.Key) bool
	Request(ctx context.Context, want *api.Allocation, wait time.Duration, abandoned <-chan struct{}) (*api.Allocation, error)
	Lookup(ctx context.Context, namespace, id string) (found *api.Allocation, freeName string, err error)
	Follow(ctx context.Context, al *api.Allocation) (*api.Allocation, error)
	Over(al *api.Allocation) bool
	AwaitFiles(ctx context.Context, al *api.Allocation, wait time.Duration, abandoned <-chan struct{}) error
	AwaitBusy(ctx context.Context, al *api.Allocation, wait time.Duration, abandoned <-chan struct{}) error
	Backfill(ctx context.Context, al *api.Allocation, request api.Backfill, wait time.Duration, abandoned <-chan struct{}) (*api.BackfillAnswer, error)
	Release(ctx context.Context, al *api.Allocation) error
}

// New returns a Server. It makes no request, so it works in an outage.
func New(c *cluster.Cluster, allocator *allocation.Allocator) (*Server, error) {
	access, err := newAccess(c.Config, c.Clock)
	if err != nil {
		return nil, err
	}
	return &Server{c, allocator, access, limit.NewShares(2 * maxCalls), limit.NewRates(callsPerSecond, callBurst)}, nil
}

type route struct {
	method, path string
	// name is the label call in the metrics.
	name string
	// verb and resource are what RBAC must allow the caller in the path's namespace.
	verb, resource string
	handle         func(context.Context, *call) (status int, body any, err error)
}

const prefix = "/v1/namespaces/{namespace}"

func (s *Server) routes() []route {
	return []route{
		{http.MethodPost, "/workloads/{workload}/allocations", "allocate", "create", "allocations", s.allocate},
		{http.MethodGet, "/allocations", "list_allocations", "list", "allocations", s.listAllocations},
		// An id can hold slashes, so no pattern can name the end of this path.
		{http.MethodPut, "/allocations/{id...}", "backfill", verbEdit, "allocations", s.putUserData},
		{http.MethodGet, "/allocations/{id...}", "get_allocation", "get", "allocations", s.getAllocation},
		{http.MethodDelete, "/allocations/{id...}", "release", "delete", "allocations", s.release},
		{http.MethodPut, "/workloads/{workload}/units/{key}", "put_unit", "create", "units", s.putUnit},
		{http.MethodGet, "/units", "list_units", "list", "units", s.listUnits},
		{http.MethodGet, "/units/{key}", "get_unit", "get", "units", s.getUnit},
		{http.MethodDelete, "/units/{key}", "destroy", "delete", "units", s.destroyUnit},
		{http.MethodPost, "/units/{key}/stop", "stop", verbEdit, "units", s.stopUnit},
	}
}

// Handler returns the routes without TLS and without the limit on connections.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	allowed := map[string][]string{}
	for _, r := range s.routes() {
		mux.Handle(r.method+" "+prefix+r.path, instrument(r.name, s.serve(r)))
		allowed[prefix+r.path] = append(allowed[prefix+r.path], r.method)
	}
	// The mux's own answers are not JSON.
	for path, methods := range allowed {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Allow"] = methods
			refuse(w, problemf(http.StatusMethodNotAllowed, "this path takes %v, not %s", methods, r.Method))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, problemf(http.StatusNotFound, "no such path: each starts with /v1/namespaces/NAME, and then /workloads, /allocations or /units"))
	})
	return literalIDs(mux)
}

var allocationPath = regexp.MustCompile(`^(/v1/namespaces/[^/]+/allocations/)(.+)$`)

// literalIDs escapes the dots and slashes in an id. Otherwise the mux would redirect a call for .. or a//b to another
// path, and so to another allocation.
func literalIDs(next http.Handler) http.Handler {
	escape := strings.NewReplacer(".", "%2E", "/", "%2F")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if parts := allocationPath.FindStringSubmatch(r.URL.EscapedPath()); parts != nil {
			r.URL.RawPath = parts[1] + escape.Replace(parts[2])
		}
		next.ServeHTTP(w, r)
	})
}

// Serve answers until ctx ends. It then ends each wait, so that no unit stays reserved, and returns once
// every request has its answer.
func (s *Server) Serve(ctx context.Context, address string, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) error {
	server := limit.NewServer(address, s.Handler(), maxConnections)
	server.TLSConfig = &tls.Config{GetCertificate: certificate, MinVersion: tls.VersionTLS12}
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	server.WriteTimeout = callTime + limit.TransferTime // respond shortens this.
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServeTLS("", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve the HTTPS API: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("stop the HTTPS API: %w", err)
	}
	return nil
}

var durations = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
	Name:    "zaroz_api_request_duration_seconds",
	Help:    "Time to answer a call to the HTTPS API, with any wait that it asked for.",
	Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60},
}, []string{"call", "code"})

func instrument(call string, handler http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(durations.MustCurryWith(prometheus.Labels{"call": call}), handler)
}
