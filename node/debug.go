package node

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"path/filepath"
)

// debugSocket is in the state folder, which only the node's root can enter.
func (c Config) debugSocket() string { return filepath.Join(c.stateDir(), "debug.sock") }

// serveDebug answers on the debug socket until ctx ends. A successor calls /step-down there.
func (a *agent) serveDebug(ctx context.Context, stepDown func()) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	mux.HandleFunc("POST /step-down", func(http.ResponseWriter, *http.Request) { stepDown() })
	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		stats, err := a.datapath.Stats()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(stats) // the caller has left
	})

	if err := os.RemoveAll(a.debugSocket()); err != nil {
		return err
	}
	listener, err := net.Listen("unix", a.debugSocket())
	if err != nil {
		return fmt.Errorf("serve the debug socket: %w", err)
	}
	return serveHTTP(ctx, listener, mux)
}
