package unitdir

import (
	"encoding/json"
	"fmt"
	"time"

	"zaroz.dev/zaroz/internal/userdata"
)

// View is what a unit is told. It survives a trip through encoding/json.
type View struct {
	Unit Unit `json:"unit"`
	// UserData shows as null when it is empty.
	UserData   json.RawMessage `json:"user_data,omitempty"`
	Allocation *Allocation     `json:"allocation,omitempty"`
	// Drain is the reason for draining, or empty.
	Drain string `json:"drain,omitempty"`
	// Deadline is when the drain ends in SIGTERM at the latest, or zero if it has no end.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Unit is the content of unit.json, where an empty Workload or PrivateName shows as null.
type Unit struct {
	Key             string            `json:"key"`
	Labels          map[string]string `json:"labels"`
	Origin          string            `json:"origin"`
	Workload        string            `json:"workload"`
	PrivateName     string            `json:"private_name"`
	PublicEndpoints []Endpoint        `json:"public_endpoints"`
}

// Endpoint is an address that reaches one unit, in the set or not.
type Endpoint struct {
	Name     string `json:"name"`
	Protocol string `json:"protocol"`
	Host     string `json:"host"`
	Port     int    `json:"port"`
}

// Allocation is the content of allocation.json.
type Allocation struct {
	ID          string    `json:"id"`
	AllocatedAt time.Time `json:"allocated_at"`
	// Generation counts the unit's allocations.
	Generation int64 `json:"generation"`
}

const (
	unitFile       = "unit.json"
	userDataFile   = "user-data.json"
	allocationFile = "allocation.json"
	stateFile      = "state.json"
	// deadlinePage is served on the socket alone.
	deadlinePage = "deadline.json"
)

var (
	fileNames = []string{unitFile, userDataFile, allocationFile, stateFile}
	pageNames = []string{unitFile, userDataFile, allocationFile, stateFile, deadlinePage}
)

// pages is a View as the program reads it. It shares no memory with the View.
type pages struct {
	content    map[string][]byte // by file name
	allocated  bool
	generation int64
	draining   bool
}

func (v View) render() (pages, error) {
	p := pages{content: map[string][]byte{}, draining: v.Drain != ""}
	var allocation *Allocation
	if a := v.Allocation; a != nil {
		allocation = &Allocation{a.ID, a.AllocatedAt.UTC(), a.Generation}
		p.allocated, p.generation = true, a.Generation
	}
	var userData json.RawMessage
	if len(v.UserData) > 0 {
		userData = v.UserData
	}
	state := struct {
		Draining bool   `json:"draining"`
		Reason   string `json:"reason,omitempty"`
	}{p.draining, v.Drain}
	deadline := map[string]any{"deadline": nil}
	if p.draining && !v.Deadline.IsZero() {
		deadline["deadline"] = v.Deadline.UTC().Truncate(time.Second)
	}

	for name, value := range map[string]any{
		unitFile: v.Unit.shown(), userDataFile: userData, allocationFile: allocation, stateFile: state, deadlinePage: deadline,
	} {
		text, err := json.Marshal(value)
		if err != nil {
			return pages{}, fmt.Errorf("render %s: %w", name, err)
		}
		p.content[name] = append(userdata.Unescape(text), '\n')
	}
	return p, nil
}

func (u Unit) shown() any {
	orNull := func(s string) *string {
		if s == "" {
			return nil
		}
		return &s
	}
	if u.Labels == nil {
		u.Labels = map[string]string{}
	}
	return struct {
		Key             string            `json:"key"`
		Labels          map[string]string `json:"labels"`
		Origin          string            `json:"origin"`
		Workload        *string           `json:"workload"`
		PrivateName     *string           `json:"private_name"`
		PublicEndpoints []Endpoint        `json:"public_endpoints"`
	}{u.Key, u.Labels, u.Origin, orNull(u.Workload), orNull(u.PrivateName), append([]Endpoint{}, u.PublicEndpoints...)}
}
