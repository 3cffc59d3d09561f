package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"time"

	"golang.org/x/net/netutil"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/handover"
)

// serveDebug answers on the debug socket until ctx ends.
func (c Config) serveDebug(ctx context.Context, datapath *lb.Datapath, stepDown func()) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	mux.HandleFunc("POST "+handover.StepDownPath, func(http.ResponseWriter, *http.Request) { stepDown() })
	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		stats, err := datapath.Stats()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(stats) // It fails only if the caller has left.
	})

	if err := os.RemoveAll(c.handover().Socket()); err != nil {
		return err
	}
	listener, err := net.Listen("unix", c.handover().Socket())
	if err != nil {
		return fmt.Errorf("serve the debug socket: %w", err)
	}
	return serveHTTP(ctx, listener, mux)
}

// serveMetrics listens only while this agent serves the node, since its successor needs the same port. If the
// port is in use, the agent carries on without it and tries again each minute.
func (c Config) serveMetrics(ctx context.Context, scrape http.Handler) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", scrape)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	for ok := c.MetricsAddress != ""; ok; ok = notify.Sleep(ctx, time.Minute) {
		listener, err := net.Listen("tcp", c.MetricsAddress)
		if err == nil {
			err = serveHTTP(ctx, netutil.LimitListener(listener, 32), mux)
		}
		if err != nil {
			c.Log.Error("cannot serve metrics; choose another --metrics-address", "error", err)
		}
	}
}

// serveHTTP returns nil once ctx has ended.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
