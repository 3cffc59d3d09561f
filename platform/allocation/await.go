package allocation

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// The ways in which a wait for a match fails.
var (
	ErrEnded    = errors.New("the match has ended")
	ErrNoAnswer = errors.New("the unit's node has not answered in time")
)

// await waits until done holds for the newest versions of an Allocation and of its Unit, which may be nil. It returns
// ErrEnded once the Allocation has ended, and ErrNoAnswer after timeout or when abandoned is closed. The Allocation
// that it returns is never nil, and has no user data unless it is the one that was given.
func (a *Allocator) await(ctx context.Context, al *api.Allocation, timeout time.Duration, abandoned <-chan struct{}, done func(*api.Allocation, *api.Unit) bool) (*api.Allocation, error) {
	wake, deadline := make(chan struct{}, 1), a.Clock.Now().Add(timeout)
	defer a.Allocations.Notify(cluster.IndexKey{Key: cluster.KeyOf(al)}, wake)()
	defer a.Units.Notify(cluster.IndexKey{Key: cluster.CandidateOf(al)}, wake)()
	defer a.Pods.Notify(cluster.IndexKey{Key: cluster.CandidateOf(al)}, wake)()
	var expired <-chan time.Time
	for {
		if done(al, a.Units.Get(cluster.CandidateOf(al))) {
			return al, nil
		}
		switch latest, err := a.latest(ctx, al); {
		case err != nil:
			return al, err
		case latest != nil && latest.ResourceVersion != al.ResourceVersion:
			al = latest
			continue
		case latest == nil || latest.Status.End != nil:
			return al, ErrEnded
		}
		left := deadline.Sub(a.Clock.Now())
		if left <= 0 {
			return al, ErrNoAnswer
		} else if expired == nil {
			expired = a.Clock.After(left)
		}
		select {
		case <-wake:
		case <-expired:
			deadline = time.Time{}
		case <-abandoned:
			deadline = time.Time{}
		case <-ctx.Done():
			return al, context.Cause(ctx)
		}
	}
}

// latest returns the newest version of al that this replica knows, or nil once it has been deleted.
func (a *Allocator) latest(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
	now := a.Allocations.Get(cluster.KeyOf(al))
	var err error
	if now == nil || cluster.IsNewer(al.ResourceVersion, now.ResourceVersion) {
		now, err = a.Allocations.Fetch(ctx, cluster.KeyOf(al))
	}
	if now == nil || now.UID != al.UID {
		return nil, err
	}
	return now, nil
}

// reportOf returns what a Unit, which may be nil, reports of an Allocation's match, or nil.
func reportOf(al *api.Allocation, u *api.Unit) *api.Answer {
	if u == nil || al.Spec.Candidate == nil {
		return nil
	}
	return u.AnswerTo(al.Spec.Candidate.Token)
}

// Delivered reports whether a unit, which may be nil, has had an Allocation's match in its files.
func Delivered(al *api.Allocation, u *api.Unit) bool {
	report := reportOf(al, u)
	return report != nil && !report.Undelivered
}

// podOf returns the pod of an Allocation's candidate if that is a Workload's and in the store, and else nil.
func (a *Allocator) podOf(al *api.Allocation) *corev1.Pod {
	if pod := a.Pods.Get(cluster.CandidateOf(al)); pod != nil && pod.UID == al.Spec.Candidate.PodUID && pod.Annotations[api.UnitAnnotation] != "" {
		return pod
	}
	return nil
}

// settled reports whether a match is in its unit's files, and no shield is still to come for it.
func (a *Allocator) settled(al *api.Allocation, u *api.Unit) bool {
	if !Delivered(al, u) {
		return false
	}
	pod := a.podOf(al)
	return pod == nil || pod.Labels[api.ShieldLabel] != "false" || u.Status.Quiet || pod.DeletionTimestamp != nil
}

// AwaitFiles waits until an Allocated Allocation's unit has the match in its files, and its shield. It returns ErrNoAnswer
// if the time is up first.
func (a *Allocator) AwaitFiles(ctx context.Context, al *api.Allocation, wait time.Duration, abandoned <-chan struct{}) error {
	_, err := a.await(ctx, al, wait, abandoned, a.settled)
	return err
}

// AwaitBusy is AwaitFiles for the unit's busy.
func (a *Allocator) AwaitBusy(ctx context.Context, al *api.Allocation, wait time.Duration, abandoned <-chan struct{}) error {
	_, err := a.await(ctx, al, wait, abandoned, func(al *api.Allocation, u *api.Unit) bool { return Delivered(al, u) && reportOf(al, u).Busy })
	return err
}

// Over reports whether the stores show that an Allocation's match has ended. The object stays a moment longer, until the
// exit code is known.
func (a *Allocator) Over(al *api.Allocation) bool {
	u := a.Units.Get(cluster.CandidateOf(al))
	report := reportOf(al, u)
	return al.Status.End != nil || al.Status.Phase == api.Allocated && report != nil && (report.State == api.Ended || u.Status.Shutdown)
}
