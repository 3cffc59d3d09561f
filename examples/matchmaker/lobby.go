package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"
)

// lobby pairs each waiting player with the next one who joins.
type lobby struct {
	zaroz    *client
	workload string
	length   time.Duration
	seats    chan seat
}

type seat struct {
	player string
	// match gets nil if there is no unit.
	match chan *match
}

type match struct {
	ID      string   `json:"match"`
	Players []string `json:"players"`
	Address string   `json:"address"`
}

func (l *lobby) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1024)
	mine := seat{r.PostFormValue("player"), make(chan *match, 1)}
	if mine.player == "" {
		http.Error(w, "say who you are, in under 1 KiB: player=NAME", http.StatusBadRequest)
		return
	}
	select {
	case <-r.Context().Done():
		return
	case l.seats <- mine:
	case other := <-l.seats:
		m, err := l.start(other.player, mine.player)
		if err != nil {
			slog.Error("start a match", "error", err)
		}
		other.match <- m
		mine.match <- m
	}
	if m := <-mine.match; m != nil {
		_ = json.NewEncoder(w).Encode(m) // It fails only if the player has left.
	} else {
		http.Error(w, "no server is free: join again", http.StatusServiceUnavailable)
	}
}

func (l *lobby) start(players ...string) (*match, error) {
	m := &match{ID: "match-" + rand.Text(), Players: players}
	// The release is scheduled even if the call fails, because a unit may have been allocated and only the answer
	// lost.
	time.AfterFunc(l.length, func() {
		if err := l.zaroz.call(http.MethodDelete, "/allocations/"+m.ID, nil, nil); err != nil {
			slog.Warn("release", "match", m.ID, "error", err)
		}
	})
	var allocation struct {
		Unit struct {
			Endpoints []struct {
				Host string
				Port int
			} `json:"public_endpoints"`
		}
	}
	// The id makes the call safe to repeat, and the unit reads the list of players in user-data.json.
	request := map[string]any{"id": m.ID, "user_data": map[string]any{"players": players}}
	if err := l.zaroz.call(http.MethodPost, "/workloads/"+url.PathEscape(l.workload)+"/allocations?wait=30", request, &allocation); err != nil {
		return nil, err
	}
	if len(allocation.Unit.Endpoints) == 0 {
		return nil, fmt.Errorf("the Workload %s has no publicPorts", l.workload)
	}
	endpoint := allocation.Unit.Endpoints[0]
	m.Address = net.JoinHostPort(endpoint.Host, fmt.Sprint(endpoint.Port))
	return m, nil
}
