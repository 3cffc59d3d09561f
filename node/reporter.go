package node

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"zaroz.dev/zaroz/api"
)

// reporter is a unit's dealings with the API server. Only the unit's goroutine uses it.
type reporter struct {
	*unit
	feed    *feed[*api.Unit, *api.Unit]
	budget  budget
	started time.Time
	// written is the server's answer to the last write, which the watch may not have brought yet.
	written *api.Unit
	obeyed  *api.Unit
	// answered is the last offer that this agent has begun to answer.
	answered string
	// reported is when the status was last written.
	reported time.Time
	// copied is the pod's labels as they were last given to its Unit, or nil.
	copied map[string]string
	gate   lastWrite[bool]
	guard  lastWrite[string]
}

func newReporter(u *unit) *reporter {
	return &reporter{
		unit:    u,
		feed:    &feed[*api.Unit, *api.Unit]{keep: whole[*api.Unit], changed: u.changed},
		budget:  newBudget(),
		started: time.Now(),
	}
}

// object returns the newest Unit of the pod's name, or nil if there is none. known is false until the
// API server has said which.
func (r *reporter) object() (object *api.Unit, known bool) {
	items := r.feed.snapshot()
	for _, item := range items {
		object = item
	}
	if object != nil && r.written != nil {
		if order, err := resourceversion.CompareResourceVersion(r.written.ResourceVersion, object.ResourceVersion); err == nil && order > 0 {
			return r.written, true
		}
	}
	r.written = nil
	return object, items != nil
}

// hear takes the orders in a new version of the Unit.
func (r *reporter) hear(object *api.Unit) error {
	rec := r.snapshot()
	if object == r.obeyed || !rec.Pod.has(object) {
		return nil
	}
	// Before the files change, so that an idle from the lobby cannot end the match that follows.
	if answer := rec.newAnswer(object); answer != nil && answer.State == api.Accepted {
		if err := r.directory().ClearActivity(rec.Pledge.At); err != nil {
			return err
		}
	}
	r.update(func(rec *record) { r.obey(rec, object) })
	r.obeyed = object
	return nil
}

// tell brings the cluster up to date, and says when to look again at the latest. told is true if the
// cluster needed nothing more.
func (r *reporter) tell(ctx context.Context) (wait time.Duration, told bool) {
	object, known := r.object()
	if err := r.hear(object); err != nil {
		return retryInterval, false
	}
	rec := r.snapshot()
	if !r.agent.cluster.reach.ok() {
		return r.guardInOutage(ctx, &rec), false // the end of the outage rings
	}
	// Somebody waits for an answer, and the controller paces offers. So each one starts the budget anew.
	if rec.offered() && rec.Orders.Offer.Token != r.answered {
		r.answered, r.budget = rec.Orders.Offer.Token, newBudget()
	}
	players := r.countPlayers(&rec)
	var writes []write
	if known {
		writes, wait = r.unitWrites(&rec, object, players)
	}
	// The shield goes first. But an empty unit's waits for the step after an answer, which writes the files.
	if answering := rec.offered() && len(writes) > 0; !answering || players == nil || *players > 0 {
		writes = append(r.guardWrites(&rec, players), writes...)
	}
	writes = append(writes, r.podWrites(&rec)...)
	if len(writes) == 0 {
		return wait, known
	}
	return sooner(wait, r.send(ctx, writes)), false
}

// send makes the writes that the budget allows, and says when to look again.
func (r *reporter) send(ctx context.Context, writes []write) (wait time.Duration) {
	writeCtx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var errs []error
	for _, w := range writes {
		if pause := r.budget.take(w, time.Now()); pause > 0 {
			wait = sooner(wait, pause)
			continue
		}
		result, err := "ok", w.send(writeCtx)
		switch {
		case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
			result = "stale" // the watch is about to bring a newer view
		case err != nil && ctx.Err() == nil:
			result, errs = "error", append(errs, err)
		}
		if err != nil {
			r.budget.refund(w, time.Now())
		}
		r.agent.metrics.writes.WithLabelValues(result).Inc()
		wait = sooner(wait, retryInterval)
	}
	r.warn("ReportFailed", "", errors.Join(errs...))
	return wait
}
