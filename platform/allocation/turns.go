package allocation

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// MaxQueueTime is how long a call waits for its turn at most.
const MaxQueueTime = time.Minute

// ErrOverloaded means that a call's turn did not come in time.
var ErrOverloaded = errors.New("too many calls ahead of this one wait for the Kubernetes API server")

// Queued returns how many offers, backfills, releases and lookups wait for their turn.
func (a *Allocator) Queued() int { return a.queue.waiting() + a.lookups.waiting() }

// queueFor joins the queue for a write that an Allocation's node has to act on. match is as in turn.
func (a *Allocator) queueFor(al *api.Allocation, match types.UID, since time.Time) *turn {
	t := &turn{namespace: al.Namespace, match: match, since: since}
	if c := al.Spec.Candidate; c != nil {
		t.node = c.Node
	}
	return a.queue.join(t)
}

// patience says how long a caller waits for its turn.
type patience struct {
	// silence is how long it waits for a node that does not answer. Its wait before that does not count.
	silence   time.Duration
	atMost    time.Time
	abandoned <-chan struct{}
}

// awaitTurn waits until a turn has its place. It returns ErrNoAnswer if the node is silent or the caller has gone.
func (a *Allocator) awaitTurn(ctx context.Context, t *turn, p patience) error {
	for !t.isGranted() {
		since, silent := a.picker.silentSince(t.node)
		switch late := a.Clock.Now().After(p.atMost); {
		case silent && (late || min(a.Clock.Since(since), a.Clock.Since(t.since)) >= p.silence):
			return ErrNoAnswer
		case late:
			return ErrOverloaded
		}
		select {
		case <-t.granted:
		case <-a.Clock.After(time.Second):
		case <-p.abandoned:
			return ErrNoAnswer
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// noteAnswer is called when a turn's node has acted on a write that began at a time.
func (a *Allocator) noteAnswer(t *turn, began time.Time) {
	a.picker.heard.Set(t.node, true, plan.OfferTimeout)
	a.picker.silent.Delete(t.node)
	a.queue.adapt(a.Clock.Since(began) > plan.OfferTimeout/2)
}

// noteTimeout is called when it has not done so in time. A node that answers others is slow, and not silent.
func (a *Allocator) noteTimeout(t *turn) {
	if _, heard := a.picker.heard.Get(t.node); heard {
		a.queue.adapt(true)
		return
	}
	since, silent := a.picker.silentSince(t.node)
	if !silent {
		since = since.Add(-plan.OfferTimeout)
	}
	a.picker.silent.Set(t.node, since, suspectTime)
}

// reservation is a unit that is set aside for an Allocation, and the turn of its offer. Since the unit is picked before
// the wait, only as many callers wait for a silent node as it has free units.
type reservation struct {
	*turn
	candidate *api.Candidate
	// lastResort says that offers to the node were failing already when it was picked.
	lastResort bool
}

// reserve returns nil if no unit is free. Any other result must be given to cancel or to offered.
func (a *Allocator) reserve(al *api.Allocation, since time.Time) *reservation {
	c, lastResort := a.picker.pick(al)
	if c == nil {
		return nil
	}
	return &reservation{a.queue.join(&turn{namespace: al.Namespace, node: c.Node, since: since}), c, lastResort}
}

// awaitUnit waits for the turn of a reservation, which may be nil. If its unit will no longer do by then, it reserves
// another. It returns nil if none is free.
func (a *Allocator) awaitUnit(ctx context.Context, al *api.Allocation, r *reservation, p patience) (*reservation, error) {
	for ; r != nil; r = a.reserve(al, r.since) {
		err := a.awaitTurn(ctx, r.turn, p)
		if err == nil && a.picker.confirm(al, r.candidate, r.lastResort) {
			break
		}
		a.cancel(r)
		// A caller whose node has fallen silent meanwhile gets another, however long it has waited.
		if _, silent := a.picker.silentSince(r.node); err != nil && (r.lastResort || !silent) {
			return nil, err
		}
	}
	return r, nil
}

// cancel ends a reservation, which may be nil, without an offer.
func (a *Allocator) cancel(r *reservation) {
	if r != nil {
		a.picker.unpick(r.namespace, r.candidate)
		a.queue.leave(r.turn)
	}
}

// offered ends a reservation once the write of its offer has returned. written is nil if that has failed. The place is
// kept until the node answers, or its time is up.
func (a *Allocator) offered(r *reservation, written *api.Allocation) {
	if r == nil || written == nil {
		a.cancel(r)
		return
	}
	a.picker.unpick(r.namespace, r.candidate)
	wake, timeout := make(chan struct{}, 1), a.Clock.After(plan.OfferTimeout)
	stop := a.Allocations.Notify(cluster.IndexKey{Key: cluster.KeyOf(written)}, wake)
	go func() {
		defer a.queue.leave(r.turn)
		defer stop()
		for {
			switch al := a.Allocations.Get(cluster.KeyOf(written)); {
			case al == nil || al.Spec.Candidate == nil || al.Spec.Candidate.Token != r.candidate.Token:
				return
			case !al.Offered():
				a.noteAnswer(r.turn, r.candidate.Since.Time)
				return
			}
			select {
			case <-wake:
			case <-timeout:
				a.noteTimeout(r.turn)
				return
			}
		}
	}()
}

// newest returns the store's version of an Allocation if that is later, as it may be after a wait.
func (a *Allocator) newest(al *api.Allocation) *api.Allocation {
	if now := a.Allocations.Get(cluster.KeyOf(al)); now != nil && now.UID == al.UID && cluster.IsNewer(now.ResourceVersion, al.ResourceVersion) {
		return now
	}
	return al
}
