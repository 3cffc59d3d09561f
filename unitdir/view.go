package unitdir

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"zaroz.dev/zaroz/internal/userdata"
)

// View is the content of a unit's files. It survives a trip through encoding/json.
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
	deadlineFile   = "deadline.json" // never written, only served on the socket
)

var (
	fileNames   = []string{unitFile, userDataFile, allocationFile, stateFile}
	servedNames = []string{unitFile, userDataFile, allocationFile, stateFile, deadlineFile}
)

// renderedView is a View as the program reads it. It shares no memory with the View.
type renderedView struct {
	content    map[string][]byte // by file name
	ports      map[string][]byte // by the name in ports/
	allocated  bool
	generation int64
	draining   bool
}

// render takes the user data from last if that has not changed, since it can be large.
func (v View) render(last renderedView) (renderedView, error) {
	r := renderedView{content: map[string][]byte{}, draining: v.Drain != ""}
	var allocation *Allocation
	if a := v.Allocation; a != nil {
		allocation = &Allocation{a.ID, a.AllocatedAt.UTC(), a.Generation}
		r.allocated, r.generation = true, a.Generation
	}
	var userData json.RawMessage
	if len(v.UserData) > 0 {
		userData = v.UserData
	}
	state := struct {
		Draining bool   `json:"draining"`
		Reason   string `json:"reason,omitempty"`
	}{r.draining, v.Drain}
	deadline := map[string]any{"deadline": nil}
	if r.draining && !v.Deadline.IsZero() {
		deadline["deadline"] = v.Deadline.UTC().Truncate(time.Second)
	}

	values := map[string]any{unitFile: v.Unit.withNulls(), allocationFile: allocation, stateFile: state, deadlineFile: deadline}
	if was := last.content[userDataFile]; was != nil && bytes.Equal(was[:len(was)-1], userData) {
		r.content[userDataFile] = was
	} else {
		values[userDataFile] = userData
	}
	for name, value := range values {
		text, err := json.Marshal(value)
		if err != nil {
			return renderedView{}, fmt.Errorf("render %s: %w", name, err)
		}
		r.content[name] = append(userdata.Unescape(text), '\n')
	}
	var err error
	r.ports, err = renderPorts(v.Unit.PublicEndpoints)
	return r, err
}

// withNulls returns u in the form of unit.json, with null for an empty name but not for an empty list.
func (u Unit) withNulls() any {
	orNull := func(s string) any {
		if s == "" {
			return nil
		}
		return s
	}
	if u.Labels == nil {
		u.Labels = map[string]string{}
	}
	return struct {
		Unit
		Workload        any        `json:"workload"`
		PrivateName     any        `json:"private_name"`
		PublicEndpoints []Endpoint `json:"public_endpoints"`
	}{u, orNull(u.Workload), orNull(u.PrivateName), append([]Endpoint{}, u.PublicEndpoints...)}
}
