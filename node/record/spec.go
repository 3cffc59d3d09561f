package record

import (
	"time"

	"zaroz.dev/zaroz/api"
)

// Spec is what the Unit object, and for Offer an Allocation, asks for.
type Spec struct {
	Origin   api.Origin        `json:"origin,omitempty"`
	Workload string            `json:"workload,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	UserData string            `json:"user_data,omitempty"`
	Offer    *Offer            `json:"offer,omitempty"`
	Drain    *api.Drain        `json:"drain,omitempty"`
	// Released is the token of a match that the controller has released.
	Released string `json:"released,omitempty"`
	// Deadline is when that drain ends in SIGTERM at the latest.
	Deadline time.Time `json:"deadline,omitzero"`
}

// ApplySpec takes in a new version of the Unit object. It returns what is wrong with the Unit's user data, which
// then stays as it was.
func (r *Record) ApplySpec(object *api.Unit) error {
	spec, status := object.Spec, object.Status
	next := Spec{Origin: spec.Origin, Workload: spec.Workload, UserData: r.Spec.UserData, Offer: r.Spec.Offer, Drain: spec.Drain, Released: spec.Released}
	if status.DrainDeadline != nil && spec.Drain != nil && spec.Drain.PodUID == r.Pod.UID {
		next.Deadline = status.DrainDeadline.UTC()
	}
	if r.CheckUnitLabels(object) != nil {
		next.Labels = r.Spec.Labels
	} else if r.Pod.Unit != "" {
		next.Labels = object.Labels
	}
	data, err := spec.Compact()
	if err == nil {
		next.UserData = data
	}
	r.Spec, r.Generation = next, max(r.Generation, status.Allocations)
	r.applyUnitsOffer(object)
	return err
}
