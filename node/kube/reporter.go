package kube

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
)

// retryInterval is the pause after a write that may have failed.
const retryInterval = time.Second

// Unit is the unit that a Reporter speaks for.
type Unit interface {
	// OnObject takes a new version of the Unit object, and reports whether that is the unit's own.
	OnObject(*api.Unit) (ours bool, err error)
	// OnAllocations takes the Allocations whose candidate is the unit's pod, whenever one has changed.
	OnAllocations([]*api.Allocation) error
	State() State
	// AllocationDelay is how long the answer to an offer must still wait.
	AllocationDelay() time.Duration
	// AnswerOffer returns the status that answers the open offer in an Allocation. It declines an expired one.
	AnswerOffer(al *api.Allocation, expired bool) api.AllocationStatus
	// Warn reports a fault, or its end if err is nil.
	Warn(reason, subject string, err error)
}

// State is a snapshot of a unit.
type State struct {
	record.Record
	// Status is what the Unit's status should say.
	Status api.Report
	// Host is the node's public address.
	Host string
	// PodBytes is the size of the pod's object.
	PodBytes int
}

// Reporter keeps one unit's Unit object, its Allocations and its pod up to date.
type Reporter struct {
	client      *Client
	changed     notify.Notifier
	units       *Units
	allocations *Allocations
	name        types.NamespacedName
	pod         types.UID
	unit        Unit
	budget      budget

	own           *ownWatch // nil while the node's watch has the Unit
	ownWatchDelay time.Duration

	answered      map[types.UID]*api.Allocation // like ahead, for each Allocation
	appliedOffers []*api.Allocation             // like applied; nil until the unit has had a list

	ahead               *api.Unit         // a version that the watch may not have brought yet, such as the last one written
	applied             *api.Unit         // the version that the unit has
	lastOffer           string            // the token of the last offer that this agent has begun to answer
	lastStatus          time.Time         // when the status was last written
	copiedLabels        map[string]string // the pod's labels as they were last sent to its Unit, or nil
	gate                lastWrite[bool]
	protection          lastWrite[string]
	localVolumes        lastWrite[string]
	matchID             lastWrite[string]
	heldPod, heldReport hold
}

// NewReporter returns a Reporter for the unit of a pod. It notifies changed when Sync has new work, but for changes in
// units and allocations. It must be closed.
func NewReporter(c *Client, units *Units, allocations *Allocations, unit Unit, pod record.Pod, changed notify.Notifier) *Reporter {
	r := &Reporter{
		client: c, changed: changed, units: units, allocations: allocations, name: types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name},
		pod: pod.UID, unit: unit, budget: newBudget(), answered: map[types.UID]*api.Allocation{},
	}
	if pod.Unit != "" {
		r.ownWatchDelay = bindingWait
	}
	return r
}

func isNewer(a, b metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order > 0
}

// Sync hands the newest objects to the unit, and then writes what the cluster lacks. It returns when to call
// it again at the latest, and whether the cluster was already up to date.
func (r *Reporter) Sync(ctx context.Context) (wait time.Duration, upToDate bool) {
	object, known := r.Object(ctx)
	if object != r.applied {
		if ours, err := r.unit.OnObject(object); err != nil {
			return retryInterval, false
		} else if ours {
			r.applied, r.appliedOffers = object, nil // A release in the Unit may let the next offer through.
		}
	}
	offers, listed := r.Offers()
	// A unit answers no offer before it has its Unit, which counts the allocations of its earlier pods.
	if listed && r.applied != nil && (r.appliedOffers == nil || !slices.Equal(offers, r.appliedOffers)) {
		if r.appliedOffers = append([]*api.Allocation{}, offers...); r.unit.OnAllocations(offers) != nil {
			// The unit's state is reported all the same, since the fault may last.
			r.appliedOffers, offers = nil, nil
			defer func() { wait, upToDate = notify.Soonest(wait, retryInterval), false }()
		}
	}
	s := r.unit.State()
	if !r.client.Health.Reachable() {
		return r.protectInOutage(ctx, &s), false // The end of the outage wakes the unit.
	}
	// Each offer resets the budget, because a caller waits for the answer and the controller paces its offers.
	if s.Offered() && s.Spec.Offer.Token != r.lastOffer {
		r.lastOffer, r.budget = s.Spec.Offer.Token, newBudget()
	}
	change := r.podChange(&s)
	var first, last []write
	switch wait = r.heldPod.left(change.passing(&s), r.client.Now()); {
	case wait > 0:
	case s.Offered() && s.Status.Empty(): // An offer may be declined. A match's shield and id go in one write, after its files.
	case change.raises:
		first = r.podWrites(&s, change)
	default:
		last = r.podWrites(&s, change)
	}
	writes, again := r.answerWrite(&s, offers)
	if wait = notify.Soonest(wait, again); len(writes) > 0 {
		// The answer changes all that the other writes would say.
		return notify.Soonest(wait, r.send(ctx, append(first, writes...))), false
	}
	if r.appliedOffers != nil {
		writes = r.allocationWrites(&s, offers, object)
	}
	if known {
		more, again := r.unitWrites(&s, object)
		writes, wait = append(writes, more...), notify.Soonest(wait, again)
	}
	writes = slices.Concat(first, writes, last, r.endWrites(&s))
	if len(writes) == 0 {
		return wait, known
	}
	return notify.Soonest(wait, r.send(ctx, writes)), false
}

// send makes the writes that the budget allows, and returns when to look again.
func (r *Reporter) send(ctx context.Context, writes []write) (wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var beside sync.WaitGroup
	errs := make([]error, len(writes))
	for i, w := range writes {
		if pause := r.budget.take(w, r.client.Now()); pause > 0 {
			wait = notify.Soonest(wait, pause)
			continue
		}
		if w.concurrent {
			beside.Go(func() { errs[i] = r.sendOne(ctx, w) })
		} else {
			errs[i] = r.sendOne(ctx, w)
		}
		wait = notify.Soonest(wait, retryInterval)
	}
	beside.Wait()
	r.unit.Warn("ReportFailed", "", errors.Join(errs...))
	return wait
}

// sendOne makes a write that the budget has paid for. It returns only an error that is worth a warning.
func (r *Reporter) sendOne(ctx context.Context, w write) (fault error) {
	result, err := "ok", w.send(ctx)
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err):
		result = "stale" // The watch is about to bring a newer version.
	case err != nil && !errors.Is(ctx.Err(), context.Canceled):
		result, fault = "error", err
	}
	if err != nil {
		r.budget.refund(w, r.client.Now())
	}
	r.client.writes.WithLabelValues(result).Inc()
	return fault
}
