//go:build bench

package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"time"
)

const signals = "/zaroz/signals/"

var background = context.Background()

func signal(name string) { check(os.WriteFile(signals+name, nil, 0o644)) }

// awaitDrain holds a long-poll open, as a real unit would. That is part of what it costs the agent.
func awaitDrain() {
	agent := &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", "/zaroz/signal.sock") },
	}}
	for state := (struct{ Draining bool }{}); !state.Draining; {
		answer, err := agent.Get("http://unit/state?wait=60")
		if err != nil {
			time.Sleep(time.Second) // the agent is restarting
			continue
		}
		check(json.NewDecoder(answer.Body).Decode(&state))
		check(answer.Body.Close())
	}
}

func flood() {
	signal("ready")
	for {
		signal("idle")
		signal("busy")
	}
}
