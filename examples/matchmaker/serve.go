package main

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
)

// serve turns a method of the lobby into a handler. It trusts the name that a player gives.
func serve(act func(player string) (*ticket, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1024)
		player := strings.TrimSpace(r.PostFormValue("player"))
		if player == "" {
			http.Error(w, "say who you are, in under 1 KiB: player=NAME", http.StatusBadRequest)
			return
		}
		switch answer, err := act(strings.ToValidUTF8(player, "?")); {
		case err != nil:
			slog.Error(r.URL.Path, "player", player, "error", err)
			http.Error(w, "no server could do that: try again", http.StatusServiceUnavailable)
		case answer == nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			_ = json.NewEncoder(w).Encode(answer) // It fails only if the player has left.
		}
	}
}
