package plan

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/view"
)

const (
	// firstStarts is how many units an empty pool starts before any of its pods has been admitted.
	firstStarts = 16
	// refusalPause is how long the pool waits before it replaces a unit whose pod its node refused.
	refusalPause = 5 * time.Second
	// manyRefusals is how many such refusals within a minute suggest that the template is at fault.
	manyRefusals        = 3
	defaultStartTimeout = 30 * time.Minute
	// maxDoublings keeps a doubled startTimeout within the range of a duration.
	maxDoublings = 10
)

// maxStarts returns how many units may start now. A pool doubles as its pods are admitted.
func (g *unitGroups) maxStarts() int {
	members := g.members
	waiting := count(members, func(u view.Unit) bool { return u.Pod == nil })
	return max(0, max(firstStarts, len(members)-waiting)-waiting)
}

// podRefused reports whether the API server has refused the unit's pod.
func podRefused(u view.Unit) bool { return u.Pod == nil && Refused(u.Unit) }

// missedStart ends the message of a run that missed startTimeout.
const missedStart = "(startTimeout)"

// replaceSlowStarters drains the units that have missed startTimeout, and returns the count of such misses.
// Units that were started before the last round was counted belong to that round.
func (r *rollout) replaceSlowStarters(units []view.Unit) *api.SlowStarts {
	w, g, p, now := r.w, r.unitGroups, &r.plan, r.Now
	base, limited := w.Spec.StartTimeout.Or(defaultStartTimeout)
	if !limited {
		return nil
	}
	var past api.SlowStarts
	if slow := w.Status.SlowStarts; slow != nil && w.Status.Revision == g.revision {
		past = *slow
	}
	next, allStarted := past, len(g.current) > 0
	for _, u := range units {
		// Having been ready for a moment is not enough to keep an old unit's place.
		if u.Ready() || u.Status.Phase == api.PhaseRunning && !r.tookRoom(u) {
			continue
		}
		allStarted = false
		started := startOf(u)
		if started.IsZero() || u.Drain() != nil || u.Node.State == view.AgentDown {
			continue
		}
		round := past.Rounds
		if u.CreationTimestamp.Before(&past.At) {
			round--
		}
		timeout := max(base, base<<min(max(round, 0), maxDoublings))
		if left := started.Add(timeout).Sub(now); left > 0 {
			p.After = notify.Soonest(p.After, left)
			continue
		}
		if round == past.Rounds {
			next = api.SlowStarts{Rounds: round + 1, At: metav1.NewTime(now).Rfc3339Copy()}
		}
		if !p.retired[u.Name] {
			p.Drains = append(p.Drains, Drain{u.Unit, drainAsFailed(u, fmt.Sprintf("it was not ready within %v %s", timeout, missedStart), now)})
		}
	}
	// Until a unit that was started since the last miss is ready, the next one still needs the longer time.
	startedWell := slices.ContainsFunc(g.current, func(u view.Unit) bool { return !u.CreationTimestamp.Before(&past.At) })
	if next.Rounds == 0 || allStarted && startedWell {
		return nil
	}
	return &next
}

// startOf returns when the unit's container began to run, or zero.
func startOf(u view.Unit) time.Time {
	if u.Pod != nil {
		if running := stateOf(u.Pod, u.Pod.Annotations[api.ContainerAnnotation]).Running; running != nil {
			return running.StartedAt.Time
		}
	}
	return time.Time{}
}

// slowAfterRefusals slows down a pool whose pods the kubelet refuses or find no public ports, which would otherwise
// replace them in a tight loop. It returns the names of the ended units that must stay for now, because they are the
// only record of the refusals.
func (p *Pool) slowAfterRefusals(g *unitGroups, now time.Time) map[string]bool {
	refused := g.refused(now)
	stay := map[string]bool{}
	for i, u := range refused {
		age := now.Sub(u.Spec.LastRun.At.Time)
		if age < refusalPause {
			p.delayOneStart(refusalPause - age)
			stay[u.Name], p.After = true, notify.Soonest(p.After, refusalPause-age)
		} else if i < manyRefusals {
			stay[u.Name], p.After = true, notify.Soonest(p.After, maxBackOff-age)
		}
	}
	if len(refused) < manyRefusals {
		return stay
	}
	// One unit starts after each pause, and each unit that is admitted lets two more start.
	last, allowed := refused[0].Spec.LastRun.At, 1
	for _, u := range g.members {
		switch {
		case u.CreationTimestamp.Before(&last):
		case admitted(u):
			allowed++
		default:
			allowed--
		}
	}
	if now.Sub(last.Time) < refusalPause {
		allowed = 0
	}
	p.Start = max(0, min(p.Start, allowed))
	return stay
}

// refused returns the units whose pods their nodes have refused lately, the latest first.
func (g *unitGroups) refused(now time.Time) []view.Unit {
	return g.lastEnded(func(_ view.Unit, run *api.Run) bool { return run.Refused && now.Sub(run.At.Time) < maxBackOff })
}

// admitted reports whether a unit's node has taken its pod, and given it the public ports that it asks for.
func admitted(u view.Unit) bool {
	return u.Pod != nil && len(u.Pod.Status.ContainerStatuses) > 0 && !api.Finished(u.Pod) &&
		(u.Pod.Annotations[api.PublicPortsAnnotation] == "" || len(u.Report().PublicEndpoints) > 0)
}
