package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// roster is what the unit reads in user-data.json.
type roster struct {
	Players []string `json:"players"`
}

type allocation struct {
	Revision int64
	Roster   roster `json:"user_data"`
	Unit     struct {
		Key       string
		Endpoints []struct {
			Host string
			Port int
		} `json:"public_endpoints"`
	}
}

func newMatch(players []string) *match {
	return &match{ticket: ticket{ID: "match-" + rand.Text(), Players: players}}
}

// allocate gets a unit for a match. The id makes the call safe to repeat.
func (c *client) allocate(workload string, m *match) error {
	var got allocation
	request := map[string]any{"id": m.ID, "user_data": roster{m.Players}}
	if err := c.call(http.MethodPost, "/workloads/"+url.PathEscape(workload)+"/allocations?wait=30", request, &got); err != nil {
		return err
	}
	if len(got.Unit.Endpoints) == 0 {
		return fmt.Errorf("the Workload %s has no publicPorts", workload)
	}
	m.unit, m.Address = got.Unit.Key, net.JoinHostPort(got.Unit.Endpoints[0].Host, fmt.Sprint(got.Unit.Endpoints[0].Port))
	return nil
}

// These are the conditions of editRoster.
const (
	always      = ""
	ifAccepting = "&if=accepting"
)

// editRoster is a backfill. It reads the roster, changes it, and writes it back unless somebody else has written since,
// in which case it starts over. It leaves the last roster that it has seen in m.
func (c *client) editRoster(m *match, condition string, change func(players []string) []string) error {
	for {
		var now allocation
		if err := c.call(http.MethodGet, "/allocations/"+m.ID, nil, &now); err != nil {
			return err
		}
		m.Players = now.Roster.Players
		next := change(m.Players)
		err := c.call(http.MethodPut, fmt.Sprintf("/allocations/%s/user-data?revision=%d%s", m.ID, now.Revision, condition), roster{next}, nil)
		if err == nil {
			m.Players = next
		}
		if !refused(err, "conflict") {
			return err
		}
	}
}

func (c *client) release(id string) error {
	if err := c.call(http.MethodDelete, "/allocations/"+id, nil, nil); !refused(err, "not-found") {
		return err
	}
	return nil
}
