package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	// firstStarts is how many units an empty pool starts before it has seen a pod of theirs admitted.
	firstStarts = 16
	// refusalPause is how long a unit whose pod the kubelet refused goes without a successor.
	refusalPause = 5 * time.Second
	// manyRefusals within a minute suggest that the template is at fault.
	manyRefusals        = 3
	defaultStartTimeout = 30 * time.Minute
	// mostDoublings keeps a doubled startTimeout within the range of a duration.
	mostDoublings = 10
)

// startsAtOnce lets a pool double with each round whose pods were admitted, and stops it at a refusal.
func (c census) startsAtOnce() int {
	if slices.ContainsFunc(c.current, func(u view.Unit) bool { return u.Pod == nil && Refused(u.Unit) }) {
		return 0
	}
	waiting := count(c.current, func(u view.Unit) bool { return u.Pod == nil })
	return max(0, max(firstStarts, len(c.current)+len(c.stale)-waiting)-waiting)
}

// Refused says whether the last try at the unit's pod was refused, as by a quota, and it still wants one.
func Refused(u *api.Unit) bool {
	return u.Status.Phase == api.PhaseStarting && u.Status.Message != "" && !u.Spec.Stopped && u.DeletionTimestamp == nil
}

// replaceSlowStarters drains the units that have missed startTimeout, and returns the count of such misses.
// Units that were started before the last round was counted belong to that round.
func (p *Pool) replaceSlowStarters(w *api.Workload, c census, now time.Time) *api.SlowStarts {
	base, limited := w.Spec.StartTimeout.Or(defaultStartTimeout)
	if !limited {
		return nil
	}
	var past api.SlowStarts
	if slow := w.Status.SlowStarts; slow != nil && w.Status.Revision == c.revision {
		past = *slow
	}
	next, settled := past, len(c.current) > 0
	for _, u := range c.current {
		if u.Status.Phase == api.PhaseRunning || u.Ready() {
			continue
		}
		settled = false
		started := startOf(u)
		if started.IsZero() || u.Drain() != nil || u.Node.State == view.AgentDown {
			continue
		}
		round := past.Rounds
		if u.CreationTimestamp.Before(&past.At) {
			round--
		}
		timeout := max(base, base<<min(max(round, 0), mostDoublings))
		if left := started.Add(timeout).Sub(now); left > 0 {
			p.After = Soonest(p.After, left)
			continue
		}
		if round == past.Rounds {
			next = api.SlowStarts{Rounds: round + 1, At: metav1.NewTime(now).Rfc3339Copy()}
		}
		if !slices.ContainsFunc(p.Drains, func(d Drain) bool { return d.Unit == u.Unit }) {
			p.Drains = append(p.Drains, Drain{u.Unit, replacement(u, fmt.Sprintf("it was not ready within %v (startTimeout)", timeout), now)})
		}
	}
	// Until a unit that was started since the last miss is ready, the next one still needs the longer time.
	proved := slices.ContainsFunc(c.current, func(u view.Unit) bool { return !u.CreationTimestamp.Before(&past.At) })
	if next.Rounds == 0 || settled && proved {
		return nil
	}
	return &next
}

// startOf returns when the unit's container began to run, or zero.
func startOf(u view.Unit) time.Time {
	if u.Pod != nil {
		for _, s := range u.Pod.Status.ContainerStatuses {
			if s.Name == u.Pod.Annotations[api.ContainerAnnotation] && s.State.Running != nil {
				return s.State.Running.StartedAt.Time
			}
		}
	}
	return time.Time{}
}

// holdAfterRefusals slows a pool whose pods the kubelet refuses, which takes it only moments. It returns the
// names of the ended units that are to stay for now, since they are what remembers the refusals.
func (p *Pool) holdAfterRefusals(c census, now time.Time) map[string]bool {
	refused := slices.DeleteFunc(slices.Clone(c.ended), func(u view.Unit) bool {
		return u.Spec.LastRun == nil || !u.Spec.LastRun.Refused || now.Sub(u.Spec.LastRun.At.Time) >= longestBackOff
	})
	slices.SortFunc(refused, func(a, b view.Unit) int {
		return cmp.Or(b.Spec.LastRun.At.Compare(a.Spec.LastRun.At.Time), strings.Compare(a.Name, b.Name))
	})
	stay := map[string]bool{}
	for i, u := range refused {
		age := now.Sub(u.Spec.LastRun.At.Time)
		if age < refusalPause {
			p.holdOneStart(refusalPause - age)
			stay[u.Name], p.After = true, Soonest(p.After, refusalPause-age)
		} else if i < manyRefusals {
			stay[u.Name], p.After = true, Soonest(p.After, longestBackOff-age)
		}
	}
	if len(refused) < manyRefusals {
		return stay
	}
	// One unit tries after each pause, and each that gets in lets two more start.
	last, allowed := refused[0].Spec.LastRun.At, 1
	for _, u := range c.current {
		switch {
		case u.CreationTimestamp.Before(&last):
		case u.Pod != nil && len(u.Pod.Status.ContainerStatuses) > 0 && !api.Finished(u.Pod):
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
