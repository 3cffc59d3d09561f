package plan

import (
	"fmt"
	"slices"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// Shortage says why an allocation gets no unit.
type Shortage struct {
	// Reason is for programs, and Message for people. Neither has a count, so that they seldom change.
	Reason, Message string
}

func (s Shortage) Error() string { return s.Message }

// NodesSilent is the Shortage of a request whose offers went unanswered.
var NodesSilent = Shortage{"nodes-not-answering", "no unit is free: the nodes of those that seem free do not answer"}

// WhyNoUnit explains why none of a workload's units is free for any of the choices. w may be nil.
func WhyNoUnit(w *api.Workload, units []*api.Unit, viewOf func(*api.Unit) view.Unit, choices []Criteria) Shortage {
	var matching, starting, silent, outdated, othersFree bool
	for _, u := range units {
		if !slices.ContainsFunc(choices, func(c Criteria) bool { return c.selects(u) }) {
			othersFree = othersFree || view.LooksFree(u)
			continue
		}
		matching = true
		if view.LooksFree(u) {
			silent = silent || viewOf(u).Node.Unheard()
			outdated = outdated || !u.Status.WatchesAllocations
		} else if !u.Status.Ready && !u.Status.Phase.Live() && !u.Spec.Stopped && u.DeletionTimestamp == nil {
			starting = starting || u.Spec.LastRun == nil || u.Spec.Origin == api.OriginRequest
		}
	}
	keyed := choices[0].Key != ""
	selective := !slices.ContainsFunc(choices, func(c Criteria) bool { return c.Selector.Empty() })
	switch {
	case silent:
		return NodesSilent
	case outdated:
		return Shortage{NodesSilent.Reason, "no unit is free: those that seem free are on nodes whose agent has yet to be upgraded"}
	case starting:
		return Shortage{"starting", "no unit is free: units are starting"}
	case keyed && matching:
		return Shortage{"key-taken", "the workload has no free unit with that key: it is allocated, busy, full or stopped"}
	case keyed && !selective:
		return Shortage{"no-match", "the workload has no free unit with that key: there is no such unit"}
	case selective && (othersFree || !matching && len(units) > 0):
		return Shortage{"no-match", "no free unit matches the selector"}
	case w == nil:
	case w.Status.DesiredReplicas > w.Status.ReadyReplicas:
		return Shortage{"starting", "no unit is free: units are starting"}
	case w.Spec.MaxReplicas != nil && w.Status.DesiredReplicas >= *w.Spec.MaxReplicas:
		return Shortage{"max-replicas", fmt.Sprintf("no unit is free: the pool is at its maxReplicas of %d", *w.Spec.MaxReplicas)}
	}
	return Shortage{"in-use", "no unit is free"}
}
