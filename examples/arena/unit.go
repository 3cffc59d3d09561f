package main

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// This file is all that a Go program needs to be a unit.

var unitDir = cmp.Or(os.Getenv("ZAROZ_DIR"), "/zaroz")

// sendSignal sends a signal by file, which also works while the agent restarts.
func sendSignal(name, value string) {
	slog.Info("signal", "name", name, "value", value)
	if err := os.WriteFile(filepath.Join(unitDir, "signals", name), []byte(value), 0o644); err != nil {
		slog.Error("signal", "error", err)
	}
}

var agent = &http.Client{Transport: &http.Transport{
	DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(unitDir, "signal.sock"))
	},
}}

func get(path string, into any) error {
	resp, err := agent.Get("http://unit" + path)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(into)
}

// allocatedAt returns when the unit's allocation arrived, or zero if it has none.
func allocatedAt() time.Time {
	path := filepath.Join(unitDir, "allocation.json")
	content, readErr := os.ReadFile(path)
	info, statErr := os.Stat(path)
	if readErr != nil || statErr != nil || strings.TrimSpace(string(content)) == "null" {
		return time.Time{}
	}
	return info.ModTime()
}

// awaitDrain blocks until the drain notice, and returns its reason.
func awaitDrain() string {
	for {
		var state struct {
			Draining bool   `json:"draining"`
			Reason   string `json:"reason"`
		}
		if err := get("/state?wait=60", &state); err != nil {
			slog.Warn("wait for the drain notice", "error", err)
			time.Sleep(time.Second)
		}
		if state.Draining {
			return state.Reason
		}
	}
}
