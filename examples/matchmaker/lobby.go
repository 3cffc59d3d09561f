package main

import (
	"log/slog"
	"slices"
	"sync"
	"time"
)

// lobby decides who plays where. To keep it short, it serves one player at a time, and has its matches only in memory.
type lobby struct {
	zaroz    *client
	workload string
	size     int
	length   time.Duration

	mu      sync.Mutex
	matches []*match // oldest first
}

type match struct {
	ticket
	// unit is empty after a crash, until one of the players comes back.
	unit string
}

// ticket is what a player is told.
type ticket struct {
	ID      string   `json:"match"`
	Players []string `json:"players"`
	Address string   `json:"address"`
}

// join is safe to repeat.
func (l *lobby) join(player string) (*ticket, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := l.matchOf(player); m != nil {
		if m.unit != "" {
			return new(m.ticket), nil
		}
		// Waiting for a player to ask means that a crash costs no unit if everybody has gone.
		again, err := l.start(m.Players)
		if err == nil {
			l.forget(m.ID)
		}
		return again, err
	}
	for _, m := range l.matches {
		if m.unit == "" || len(m.Players) >= l.size {
			continue
		}
		err := l.zaroz.editRoster(m, ifAccepting, func(players []string) []string {
			if len(players) >= l.size || slices.Contains(players, player) {
				return players
			}
			return append(players, player)
		})
		// A match that has just ended, or whose unit is full or draining, is passed over.
		if err != nil && !refused(err, "full") && !refused(err, "not-found") {
			return nil, err
		}
		if slices.Contains(m.Players, player) {
			return new(m.ticket), nil
		}
	}
	return l.start([]string{player})
}

// leave frees a seat for the next player. The last to leave ends the match.
func (l *lobby) leave(player string) (*ticket, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.matchOf(player)
	if m == nil {
		return nil, nil
	}
	without := func(players []string) []string {
		return slices.DeleteFunc(slices.Clone(players), func(p string) bool { return p == player })
	}
	if err := l.zaroz.editRoster(m, always, without); err != nil && !refused(err, "not-found") {
		return nil, err
	}
	if m.Players = without(m.Players); len(m.Players) == 0 {
		l.finish(m.ID)
	}
	return nil, nil
}

func (l *lobby) start(players []string) (*ticket, error) {
	m := newMatch(players)
	// The release is scheduled even if the call fails, because a unit may have been allocated and only the answer
	// lost.
	time.AfterFunc(l.length, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.finish(m.ID)
	})
	if err := l.zaroz.allocate(l.workload, m); err != nil {
		return nil, err
	}
	l.matches = append(l.matches, m)
	return new(m.ticket), nil
}

// ended keeps the players of a match that was cut short, and forgets any other.
func (l *lobby) ended(e end) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// An earlier try with the same id may have ended on another unit, or on none.
	i := slices.IndexFunc(l.matches, func(m *match) bool { return m.ID == e.id && m.unit != "" && m.unit == e.unit })
	if i < 0 {
		return
	}
	slog.Info("ended", "match", e.id, "reason", e.reason)
	if e.reason == "failed" || e.reason == "lost" {
		l.matches[i].unit = ""
	} else {
		l.forget(e.id)
	}
}

func (l *lobby) finish(id string) {
	l.forget(id)
	if err := l.zaroz.release(id); err != nil {
		slog.Warn("release", "match", id, "error", err)
	}
}

func (l *lobby) forget(id string) {
	l.matches = slices.DeleteFunc(l.matches, func(m *match) bool { return m.ID == id })
}

func (l *lobby) matchOf(player string) *match {
	for _, m := range l.matches {
		if slices.Contains(m.Players, player) {
			return m
		}
	}
	return nil
}
