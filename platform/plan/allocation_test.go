package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/api"
)

func TestForAllocation(t *testing.T) {
	at := func(version string, traits ...trait) *api.Unit {
		u := unit("u", traits...).Unit
		u.ResourceVersion = version
		return u
	}
	rivals := func(u *Unit) { u.Spec.Allocation.Token = "rival" }
	originals := func(u *Unit) { u.Spec.Allocation.Name = "original" }
	earlier := func(u *Unit) { u.Status.Allocation.Token = "earlier" }
	unreadable := func(u *Unit) { u.Fault, u.Status.PodUID = "status.podUID", "" }
	for name, c := range map[string]struct {
		unit                        *api.Unit
		open                        time.Duration
		pending, givenUp, allocated AllocationStep
	}{
		"no unit":           {nil, 0, Pick, Delete, Delete},
		"as it was picked":  {at("1"), 0, Offer, Delete, Delete},
		"changed since":     {at("2"), 0, Pick, Delete, Delete},
		"a rival was first": {at("2", allocated, rivals), 0, Pick, Delete, Delete},
		"it is a copy":      {at("3", allocated, originals), 0, Pick, Delete, Delete},
		"offered":           {at("2", offered), time.Second, Wait, Withdraw, Wait},
		"an earlier answer": {at("2", allocated, earlier), 0, Wait, Withdraw, Wait},
		"silence":           {at("2", offered), OfferTimeout, Withdraw, Withdraw, Wait},
		"declined":          {at("3", answered(api.Declined)), 0, Withdraw, Withdraw, Delete},
		"accepted":          {at("3", allocated), time.Hour, Confirm, Confirm, Wait},
		"ended":             {at("4", answered(api.Ended)), 0, Confirm, Confirm, Delete},
		"it is unreadable":  {at("4", allocated, unreadable), 0, Confirm, Confirm, Wait},
		"its pod is gone":   {at("4", allocated, ended(api.PhaseFailed)), 0, Confirm, Confirm, Delete},
	} {
		t.Run(name, func(t *testing.T) {
			a := &api.Allocation{Spec: api.AllocationSpec{Candidate: &api.Candidate{Unit: "u", Version: "1", Token: "t"}}}
			assert.Equal(t, c.pending, ForAllocation(a, c.unit, c.open, false))
			assert.Equal(t, c.givenUp, ForAllocation(a, c.unit, c.open, true))
			a.Status.Phase = api.Allocated
			assert.Equal(t, c.allocated, ForAllocation(a, c.unit, c.open, false))
			a.Fault = "spec.candidate"
			assert.Equal(t, Wait, ForAllocation(a, c.unit, c.open, false))
		})
	}
}
