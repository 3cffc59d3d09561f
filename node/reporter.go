package node

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"zaroz.dev/zaroz/api"
)

// A unit's signals can cause this many API writes a second, and this many at once. Beyond that the
// cluster hears the latest state a moment later.
const (
	writeRate  = 10
	writeBurst = 20
)

// reporter is a unit's dealings with the API server. Only the unit's goroutine uses it.
type reporter struct {
	*unit
	feed    *feed[*api.Unit, *api.Unit]
	limiter *rate.Limiter
	// written is the server's answer to the last write, which the watch may not have brought yet.
	written *api.Unit
	obeyed  *api.Unit
	// hurried is the last offer whose answer was let past the limiter.
	hurried string
	// gate is what the last write made of the pod's gate condition, until the watch shows the same.
	gate *bool
}

func newReporter(u *unit) *reporter {
	return &reporter{
		unit:    u,
		feed:    &feed[*api.Unit, *api.Unit]{keep: whole[*api.Unit], changed: u.changed},
		limiter: rate.NewLimiter(writeRate, writeBurst),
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
	if !r.agent.cluster.reach.ok() {
		return 0, false // the end of the outage rings
	}
	rec := r.snapshot()
	var writes []write
	if known {
		writes, wait = r.unitWrites(&rec, object)
	}
	writes = append(writes, r.podWrites(&rec)...)
	if len(writes) == 0 {
		return wait, known
	}
	// The first try at an answer is paced by the controller, and somebody is waiting for it.
	if rec.offered() && rec.Orders.Offer.Token != r.hurried && r.directory().Settling() == 0 {
		r.hurried = rec.Orders.Offer.Token
	} else if !r.limiter.AllowN(time.Now(), len(writes)) {
		return time.Second / writeRate, false
	}
	writeCtx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var errs []error
	for _, w := range writes {
		result := "ok"
		switch err := w(writeCtx); {
		case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
			result = "stale" // the watch is about to bring a newer view
		case err != nil && ctx.Err() == nil:
			result, errs = "error", append(errs, err)
		}
		r.agent.metrics.writes.WithLabelValues(result).Inc()
	}
	r.warn("ReportFailed", "", errors.Join(errs...))
	return sooner(wait, retryInterval), false
}

// write is one call to the API server.
type write func(context.Context) error
