package record

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/userdata"
)

// Spec is what the Unit object asks for.
type Spec struct {
	Origin   api.Origin        `json:"origin,omitempty"`
	Workload string            `json:"workload,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	UserData string            `json:"user_data,omitempty"`
	Offer    *Offer            `json:"offer,omitempty"`
	Drain    *api.Drain        `json:"drain,omitempty"`
	// Deadline is when that drain ends in SIGTERM at the latest.
	Deadline time.Time `json:"deadline,omitzero"`
}

// ApplySpec takes in a new version of the Unit object. It returns what is wrong with the Unit's user data, which
// then stays as it was, and with the offer's, which is then declined.
func (r *Record) ApplySpec(object *api.Unit) (dataErr, offerErr error) {
	spec, status := object.Spec, object.Status
	next := Spec{Origin: spec.Origin, Workload: spec.Workload, UserData: r.Spec.UserData, Drain: spec.Drain}
	if status.DrainDeadline != nil && spec.Drain != nil && spec.Drain.PodUID == r.Pod.UID {
		next.Deadline = status.DrainDeadline.UTC()
	}
	if r.Pod.Unit != "" {
		next.Labels = object.Labels
	}
	data, dataErr := userdata.Parse(spec.JSON())
	if dataErr == nil && spec.Value != nil {
		dataErr = spec.Check() // Both forms may be set.
	}
	if dataErr == nil {
		next.UserData = string(data)
	}
	if o := spec.Allocation; o != nil {
		data, offerErr = userdata.Parse(o.JSON())
		next.Offer = &Offer{Token: o.Token, ID: o.ID, PodUID: o.PodUID, UserData: string(data), BadUserData: offerErr != nil}
		// A match that an earlier agent accepted keeps its user data, even if this agent's limits would refuse it.
		if had := r.Spec.Offer; offerErr != nil && had != nil && had.Token == o.Token && !had.BadUserData {
			next.Offer, offerErr = had, nil
		}
	}
	r.Spec, r.Generation = next, max(r.Generation, status.Allocations)
	if answer := r.NewAnswer(object); answer != nil {
		r.Answer = answer
	}
	return dataErr, offerErr
}
