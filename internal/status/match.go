package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// explainMatch reports on the match with an id, or on the Allocation of that name. A match that has ended is found by
// its pod and by its Event. It returns false if there is no trace of it.
func (f *Facts) explainMatch(r *Report, id string, members []member) bool {
	al := cmp.Or(
		find(f.Allocations.Items, func(a *api.Allocation) bool { return a.ID() == id && !a.Pending() }),
		find(f.Allocations.Items, func(a *api.Allocation) bool { return a.ID() == id }),
		find(f.Allocations.Items, func(a *api.Allocation) bool { return a.Name == id }))
	match := Allocation{ID: id, Phase: api.MatchEnded}
	unit := find(members, func(m *member) bool { return m.Pod != nil && m.Pod.Annotations[api.AllocationKey] == id })
	event := find(f.Ends.Items, func(e *corev1.Event) bool { return strings.HasPrefix(e.Message, api.EndMessageStart(id)) })
	switch {
	case al != nil:
		match = Allocation{ID: al.ID(), Phase: al.Status.Phase, Unit: al.Status.Unit, Revision: al.Status.Revision, Message: al.Status.Message}
		unit = find(members, func(m *member) bool { return m.name == al.Status.Unit })
	case unit != nil && unit.Report().AcceptedOffer().ID == id:
		match.Phase, match.Unit = api.Allocated, unit.name // Its Allocation was lost with its CRD.
	case event != nil:
		match.Unit, match.Message, _ = strings.Cut(strings.TrimPrefix(event.Message, api.EndMessageStart(id)), api.EndMessageEnded)
	case unit != nil:
		match.Unit = unit.name
	default:
		return false
	}
	if unit != nil {
		f.explainUnit(r, unit)
		// A match's players are sent to it, so it needs no Service.
		r.Findings = slices.DeleteFunc(r.Findings, func(found Finding) bool { return found.Code == "NoService" })
		if unit.Pod != nil {
			r.add("unit/"+unit.name, note("Logs", "Its pod has the match's logs.", fmt.Sprintf("kubectl -n %s logs %s", r.Namespace, unit.name)))
		}
	}
	r.Kind, r.Name, r.Allocations = KindAllocation, match.ID, []Allocation{match}
	return true
}

func (a Allocation) headline() string {
	id := printable(a.ID)
	switch a.Phase {
	case api.Allocated:
		return fmt.Sprintf("Match %s runs on unit %s.", id, a.Unit)
	case api.Joined:
		return fmt.Sprintf("Allocation %s has joined the match on unit %s.", id, a.Unit)
	case api.MatchEnded:
		return sentence(fmt.Sprintf("Match %s on unit %s has ended", id, printable(a.Unit)), printable(a.Message))
	}
	return sentence(fmt.Sprintf("Allocation %s waits for a unit", id), printable(a.Message))
}

// noShow points out a match to which nobody has come.
func (f *Facts) noShow(m *member) *Finding {
	if m.Awaited(f.Now) < view.NoShowHint {
		return nil
	}
	return problem("NoShow", fmt.Sprintf("It has been allocated for over %d minutes, and has had no player and has not said busy.", view.NoShowHint/time.Minute),
		"Release it, or set noShowTimeout on the Workload to end such matches. If it does have players, have its program say busy.")
}
