package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// maxGivenUp bounds the list of names in the status.
const maxGivenUp = 100

// unavailable returns how many old units may be given up before their successors are ready.
func (r *rollout) unavailable() int {
	if r.Exclusive {
		return 1
	}
	return min(r.w.Spec.Rollout.Unavailable(r.size), maxGivenUp)
}

func placed(u view.Unit) bool { return u.Pod != nil && u.Pod.Spec.NodeName != "" }

// findsNoRoom reports whether a unit's pod fits no node or quota, or was refused by its node.
func findsNoRoom(u view.Unit) bool {
	switch {
	case u.Ended():
		return u.Spec.LastRun.Refused
	case u.Pod == nil:
		return Refused(u.Unit) && strings.Contains(u.Status.Message, "exceeded quota")
	}
	scheduled := api.Condition(u.Pod, corev1.PodScheduled)
	return scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable
}

func (r *rollout) refusedNew() []view.Unit {
	return filter(r.refused(r.Now), func(u view.Unit) bool { return r.revisionOf(u) == r.revision })
}

// blocked returns the new units that find no room.
func (r *rollout) blocked() []view.Unit {
	return append(filter(r.current, findsNoRoom), r.refusedNew()...)
}

func (r *rollout) standsWhereNewFits(u view.Unit) bool {
	return placed(u) && r.Fits(u.Pod.Spec.NodeName)
}

func (r *rollout) roomCanBeMade() bool { return slices.ContainsFunc(r.old, r.standsWhereNewFits) }

// tookRoom reports whether a new unit without a match has started in the place of one that was given up.
func (r *rollout) tookRoom(u view.Unit) bool {
	return r.Room != nil && r.revisionOf(u) == r.revision && !u.HasMatch() && !startOf(u).Before(r.Room.AskedAt.Truncate(time.Second))
}

func (r *rollout) givenUp(u view.Unit) bool {
	return r.Room != nil && slices.Contains(r.Room.Units, u.Name)
}

// mayGiveUp reports whether an old unit may make room. Without a surge, even one with a match has to in the end.
func (r *rollout) mayGiveUp(u view.Unit) bool {
	if r.surge == 0 {
		return !r.keeps(u)
	}
	return !u.InUse() && r.standsWhereNewFits(u)
}

// checkRoom brings the record of the units that were given up to date, and drops it once a new unit has their place.
func (r *rollout) checkRoom() {
	room := r.Room
	if room == nil {
		return
	}
	for _, u := range r.members {
		if r.givenUp(u) && u.Drain() == nil && !r.mayGiveUp(u) {
			// It has got a match, and its node has refused the drain.
			room.Units = slices.DeleteFunc(room.Units, func(name string) bool { return name == u.Name })
		}
	}
	if len(room.Units) == 0 || readyAfter(r.healthyUnits(r.readyTime()), room.AskedAt.Time) {
		r.Room = nil
	} else if room.FreedAt == nil && !slices.ContainsFunc(slices.Concat(r.members, r.ending()), r.givenUp) {
		room.FreedAt = new(metav1.NewTime(r.Now).Rfc3339Copy())
	}
}

// makeRoom gives up old units for new ones that find no room, or that may not run beside them. It gives up no more until
// a new unit has done well, so a bad build costs this only once. starting is how many units this plan starts.
func (r *rollout) makeRoom(starting int) {
	if r.steady() {
		return
	}
	blocked, goal := len(r.blocked()), r.goal()
	if r.Room != nil && goal <= len(r.up) && len(r.up) == len(r.current) {
		r.Room = nil // The pool has shrunk, or the limit was lowered.
	}
	if r.Room != nil {
		r.retire(filter(r.old, r.givenUp), len(r.Room.Units), api.DrainReplace) // The drains may not have been written.
		if blocked > 0 {
			// Others that wait for room must not take it.
			r.retire(filter(r.old, findsNoRoom), len(r.old), api.DrainReplace)
			r.retire(filter(r.current, findsNoRoom), len(r.current)-goal, api.DrainScaleDown)
		}
		return
	}
	if r.w.Spec.Check() != nil {
		return
	}
	// Units that are about to end make room anyway, and those on their way to being up are unavailable already.
	busy := count(r.members, r.goes) + count(r.ending(), func(u view.Unit) bool {
		return r.Exclusive || u.Ended() || u.Report().Quiet || u.Pod != nil && u.Pod.DeletionTimestamp != nil
	})
	if r.surge == 0 && len(r.moving) > 0 {
		if starting+busy == 0 && count(r.current, view.Unit.Ready)+count(r.old, view.Unit.Ready) == len(r.current)+len(r.old) {
			r.retire(r.moving, 1, api.DrainReplace)
		}
		return
	}
	if r.surge == 0 {
		busy += starting + len(r.current) - len(r.up)
	} else {
		busy += len(r.current) - len(r.up) - count(r.current, findsNoRoom)
	}
	if !r.active || r.Stall != nil || r.surge > 0 && blocked == 0 {
		return
	}
	var names []string
	for _, u := range r.retire(filter(r.old, r.mayGiveUp), min(r.unavailable(), r.target()-len(r.up))-busy, api.DrainReplace) {
		names = append(names, u.Name)
	}
	if len(names) > 0 {
		r.Room = &api.Room{Units: names, AskedAt: metav1.NewMicroTime(r.Now)}
		r.retire(filter(r.old, findsNoRoom), len(r.old), api.DrainReplace)
	}
}
