package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	// stallGrace is how long a new unit may be unable to start before its rollout stalls. It allows for a second pull
	// of an image, and for the scheduler and a quota to notice a pod's end.
	stallGrace = 30 * time.Second
	// survivorsPerFailure is how many units that have lasted outweigh one that failed. Any large pool has some failures.
	survivorsPerFailure = 4
)

// probation is how long a unit has to be ready before its failure no longer speaks against its template.
func probation(w *api.Workload) time.Duration { return max(earlyFailure, w.Spec.Rollout.ReadyTime()) }

// works reports whether the unit shows that its template works.
func works(u view.Unit) bool { return u.InSet() || u.Allocated() }

// healthyFor reports whether a unit has been ready for so long, and has nothing else wrong with it.
func (g *unitGroups) healthyFor(u view.Unit, d time.Duration, now time.Time) bool {
	if !u.Ready() || u.Drain() != nil || u.LacksPassthrough() || u.SidecarFailure() != "" {
		return false
	}
	return d == 0 || u.Status.ReadySince != nil && g.hasLasted(u.Status.ReadySince.Time, d, now)
}

// healthyUnits returns the current units that have been healthy for so long. A unit that has filled up since still
// counts, but only while some unit shows that the template works.
func (r *rollout) healthyUnits(d time.Duration) []view.Unit {
	if !slices.ContainsFunc(r.current, works) {
		return nil
	}
	return filter(r.current, func(u view.Unit) bool { return r.healthyFor(u, d, r.Now) })
}

// readyTime returns how long a new unit must be healthy to replace an old one. After failures it must outlast them.
func (r *rollout) readyTime() time.Duration {
	if afterFailure(r.Stall) {
		return probation(r.w)
	}
	return r.w.Spec.Rollout.ReadyTime()
}

func afterFailure(stall *api.Stall) bool {
	return stall != nil && (stall.Reason == api.StallCrashing || stall.Reason == api.StallNeverReady)
}

// readyAfter reports whether any of the units became ready after a time, or so lately that it is not recorded yet.
func readyAfter(units []view.Unit, t time.Time) bool {
	return slices.ContainsFunc(units, func(u view.Unit) bool { return u.Status.ReadySince == nil || u.Status.ReadySince.After(t) })
}

// lastFailure returns the unit of a revision that last failed on probation, if such failures are recent and weigh more
// than the units that have lasted. Otherwise it returns nil.
func (g *unitGroups) lastFailure(w *api.Workload, revision string, now time.Time) *view.Unit {
	failed := g.lastEnded(func(u view.Unit, run *api.Run) bool {
		ready := u.Status.ReadySince
		soon := run.Phase == api.PhaseFailed && run.Message != podDeleted && (ready == nil || run.At.Sub(ready.Time) < probation(w))
		if u.Status.Shutdown {
			// That is how a match ends, so it counts only against a template that has never worked.
			soon = run.Early && !hasRevision(g.stored, revision)
		} else {
			soon = soon || run.Early
		}
		return soon && g.revisionOf(u) == revision && !g.hasLasted(run.At.Time, probation(w), now)
	})
	if len(failed) == 0 {
		return nil
	}
	lasted := count(g.members, func(u view.Unit) bool { return g.revisionOf(u) == revision && g.healthyFor(u, probation(w), now) })
	if lasted >= survivorsPerFailure*len(failed) {
		return nil
	}
	return &failed[0]
}

// checkStall stalls a rollout whose new units fail, and lets a stalled one go on once one has done well.
func (r *rollout) checkStall() {
	if stall := r.Stall; stall != nil {
		healthy := r.healthyUnits(r.readyTime())
		recovered := readyAfter(healthy, stall.At.Time) || afterFailure(stall) && len(healthy) > 0 && r.hasLasted(stall.At.Time, r.readyTime(), r.Now)
		if recovered || stall.Reason == api.StallNoRoom && r.unavailable() > int(stall.MaxUnavailable) {
			r.Stall = nil
		}
	}
	if u := r.lastFailure(r.w, r.revision, r.Now); u != nil && (r.Stall == nil || !u.Spec.LastRun.At.Before(&r.Stall.At)) {
		r.Stall = &api.Stall{Reason: api.StallCrashing, Message: howItEnded(*u), Unit: u.Name, At: u.Spec.LastRun.At}
		if strings.HasSuffix(u.Spec.LastRun.Message, missedStart) {
			r.Stall.Reason = api.StallNeverReady
		}
	}
	if r.Stall == nil {
		r.Stall = r.cannotStart()
	}
	if r.Stall != nil {
		r.Room = nil
	}
}

// cannotStart returns the stall of a rollout whose new units do not get to run, or nil.
func (r *rollout) cannotStart() *api.Stall {
	stall := &api.Stall{Reason: api.StallNeverStarts, At: metav1.NewTime(r.Now).Rfc3339Copy()}
	if stall.Message = r.w.Spec.Fault; stall.Message != "" {
		return stall
	}
	stuck := append(filter(r.current, needsHelpToStart), r.refusedNew()...)
	slices.SortFunc(stuck, func(a, b view.Unit) int { return strings.Compare(a.Name, b.Name) })
	if r.Room != nil {
		return r.roomInVain(stall, stuck)
	}
	roomCanBeMade := r.roomCanBeMade()
	for _, u := range stuck {
		if !r.Proven && (!findsNoRoom(u) || !roomCanBeMade) && r.hasLasted(u.CreationTimestamp.Time, stallGrace, r.Now) {
			stall.Message = whyStuck(u)
			return stall
		}
	}
	return nil
}

// roomInVain completes a stall if no new unit has made use of the room that was made, or returns nil. It
// forgets a room that was not needed.
func (r *rollout) roomInVain(stall *api.Stall, stuck []view.Unit) *api.Stall {
	healthy := r.healthyUnits(r.readyTime())
	onTheirWay := len(r.current) - count(r.current, needsHelpToStart) - len(healthy)
	if r.Room.FreedAt == nil || onTheirWay > 0 || !r.hasLasted(r.Room.FreedAt.Time, stallGrace, r.Now) {
		return nil
	}
	quit := r.lastEnded(func(u view.Unit, run *api.Run) bool {
		return r.revisionOf(u) == r.revision && run.At.After(r.Room.AskedAt.Time) && u.Status.DrainReason == "" && u.Status.Allocations == 0
	})
	switch {
	case len(stuck)+len(quit) == 0, readyAfter(healthy, r.Room.AskedAt.Add(-r.readyTime())):
		// The template has not had its chance, as when the pool was scaled down, or has done well in another place.
		r.Room = nil
		return nil
	case len(r.blocked()) > 0:
		stall.Reason, stall.Message, stall.MaxUnavailable = api.StallNoRoom, whyStuck(stuck[0]), int32(r.unavailable())
	case len(stuck) > 0:
		stall.Message = whyStuck(stuck[0])
	default:
		stall.Reason, stall.Message, stall.Unit = api.StallCrashing, howItEnded(quit[0]), quit[0].Name
	}
	return stall
}

func needsHelpToStart(u view.Unit) bool {
	weight, _, _ := whyUnitNotReady(u)
	return !u.Ready() && weight >= needsHelp
}

func whyStuck(u view.Unit) string {
	if u.Ended() {
		return howItEnded(u)
	}
	_, _, message := whyUnitNotReady(u)
	return "unit " + u.Name + ": " + message
}

// giveWay retires up to n new units that have had their chance, where they keep old ones from starting.
func (r *rollout) giveWay(n int) {
	if n <= 0 {
		return
	}
	failing := filter(r.current, func(u view.Unit) bool {
		return !u.Ready() && !u.HasMatch() && (needsHelpToStart(u) || !startOf(u).IsZero() && r.hasLasted(startOf(u), earlyFailure, r.Now))
	})
	r.retire(failing, n, api.DrainReplace)
}

func (r *rollout) causedStall(u view.Unit) bool { return r.Stall != nil && r.Stall.Unit == u.Name }

// describeStall returns the message of the conditions Ready and Stalled.
func (r *rollout) describeStall() string {
	what := map[string]string{
		api.StallCrashing:    "end soon after they start",
		api.StallNeverReady:  "do not become ready",
		api.StallNeverStarts: "cannot start",
		api.StallNoRoom:      fmt.Sprintf("find no room, even with %d old ones given up (maxUnavailable)", r.Stall.MaxUnavailable),
	}[r.Stall.Reason]
	kept := "the pool keeps its old units"
	if r.fallback != "" {
		kept = "the pool is kept whole with revision " + r.fallback
	}
	// No second healthy unit is given up for a template that has failed.
	noRoom := r.surge == 0 && r.usesOld() || len(r.blocked()) > 0 && r.roomCanBeMade()
	if noRoom && r.Stall.Reason != api.StallNoRoom && !slices.ContainsFunc(r.current, placed) {
		kept += " and has no room for another try (edit the template to force one)"
	}
	message := fmt.Sprintf("units of revision %s %s, so %s; %s", r.revision, what, kept, r.Stall.Message)
	if i := slices.IndexFunc(r.ended, r.causedStall); i >= 0 {
		message += whereLogsAre(r.ended[i])
	}
	return message
}
