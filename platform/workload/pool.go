package workload

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

const (
	// batchDelay keeps a busy pool from being planned, and its status from being written, for each signal.
	batchDelay = 250 * time.Millisecond
	// maxStartsPerRound leaves time to correct a mistyped size before the pool has reached it.
	maxStartsPerRound = 100
	parallelWrites    = 8
)

type pools struct {
	*cluster.Cluster
	// listed holds the Workloads whose Units are known to be all in the store. That is not known after a change of
	// leader, or after a create whose answer was lost. Starting units then could overshoot the size.
	listed sync.Map
	// refused holds the error text for each Workload whose last create of a Unit was refused.
	refused sync.Map
	retries retries
	// writableByMany remembers, by claim, whether many may write to it.
	writableByMany *cache.Expiring
	// protected holds the Workloads whose claims were checked lately, each with the result of protect.
	protected *cache.Expiring
	// statusDue holds, for each Workload whose status was written within countsInterval, when that time is over.
	statusDue      *cache.Expiring
	countsInterval time.Duration
}

// CountsInterval is how often a Workload's status is written for its counts and messages alone. Every match changes
// those, and the object holds whole pod templates.
const CountsInterval = 2 * time.Second

// Pools returns the loop that keeps each Workload's pool at its size and template. Call it for each term as leader.
func Pools(c *cluster.Cluster, countsInterval time.Duration) cluster.Loop {
	r := &pools{
		Cluster: c, retries: retries{turns: cache.NewExpiringWithClock(c.Clock)},
		writableByMany: cache.NewExpiringWithClock(c.Clock), protected: cache.NewExpiringWithClock(c.Clock),
		statusDue: cache.NewExpiringWithClock(c.Clock), countsInterval: countsInterval,
	}
	return cluster.Loop{Name: "workload", Reconcile: r.reconcile, Triggers: []cluster.Trigger{
		cluster.On(c.Workloads, 0, cluster.KeyOf),
		cluster.On(c.Units, batchDelay, cluster.WorkloadOf),
		cluster.On(c.Allocations, batchDelay, waitsFor),
		cluster.On(c.Pods, batchDelay, cluster.WorkloadInLabel),
		cluster.On(c.Budgets, batchDelay, cluster.WorkloadInLabel),
		cluster.On(c.Services, batchDelay, cluster.WorkloadInLabel),
		c.OnNodeState(cluster.WorkloadOf),
	}}
}

// waitsFor returns the key of the workload for whose unit an Allocation waits, or the empty key.
func waitsFor(al *api.Allocation) cluster.Key {
	if !al.Pending() {
		return cluster.Key{}
	}
	return cluster.WorkloadOfAllocation(al)
}

func (r *pools) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	w := r.Workloads.Get(key)
	if w == nil || w.DeletionTimestamp != nil {
		return 0, r.finalizeWorkload(ctx, key, w)
	}
	w, err := r.Workloads.Patch(ctx, w, func(w *api.Workload) { controllerutil.AddFinalizer(w, api.Finalizer) })
	if err != nil {
		return 0, err
	}
	sharedErr := ensureBudgetAndService(ctx, r.Cluster, key)
	if sharedErr != nil {
		r.Warn(w, "FailedCreate", sharedErr.Error())
	}
	if err := r.listUnits(ctx, key); err != nil {
		return 0, err
	}

	pool, err := r.plan(ctx, w)
	if err != nil {
		return 0, err
	}
	if message, ok := r.refused.Load(key); ok && pool.Start > 0 {
		pool.Refused(message.(string), r.retries.takeTurn(key, w, r.Clock.Now()))
	}
	// The status is written first, because it holds the back-off and the rollout, and because that write fails if the
	// spec has changed.
	w, statusWait, err := r.writeStatus(ctx, w, pool)
	if err != nil {
		return 0, err
	}
	err = errors.Join(r.apply(ctx, w, pool), sharedErr)
	return notify.Soonest(pool.After, statusWait, r.protect(ctx, w)), err
}

// writeStatus returns the Workload with the plan's status, or else how long that has to wait.
func (r *pools) writeStatus(ctx context.Context, before *api.Workload, pool plan.Pool) (*api.Workload, time.Duration, error) {
	if due, ok := r.statusDue.Get(before.UID); ok && pool.OnlyCounts(before) {
		return before, max(due.(time.Time).Sub(r.Clock.Now()), time.Millisecond), nil
	}
	w, err := r.Workloads.PatchStatus(ctx, before, func(w *api.Workload) { w.Status = pool.Status })
	if err == nil && w != before {
		r.statusDue.Set(w.UID, r.Clock.Now().Add(r.countsInterval), r.countsInterval)
		r.tellOfRollout(before, w)
	}
	return w, 0, err
}

func (r *pools) plan(ctx context.Context, w *api.Workload) (plan.Pool, error) {
	// The units are read first, so that a caller who is served meanwhile does not count twice.
	units := r.UnitsOf(cluster.KeyOf(w))
	waiting := r.Waiting(cluster.KeyOf(w), units)
	exclusive, err := r.writesExclusively(ctx, w)
	if err != nil {
		return plan.Pool{}, err
	}
	// The clock is read once, or a cordon could fall due between the check below and the plan.
	now := r.Clock.Now()
	var after time.Duration
	for i, u := range units {
		// Without overlap, no replacement can show beforehand that the unit has somewhere to go.
		if due, _ := plan.LeavesCordon(u, w, now); due && (exclusive || w.Spec.Rollout.Surge(1) == 0) && u.Spec.Origin == api.OriginPool {
			if units[i].Stuck, err = stuck(ctx, r.Cluster, w, u.Unit); err != nil {
				return plan.Pool{}, err
			}
			after = stuckInterval
		}
	}
	pool := plan.ForPool(w, plan.Facts{Units: units, Now: now, Waiting: waiting, Exclusive: exclusive, Fits: r.fits(w), Load: r.load})
	pool.After = notify.Soonest(pool.After, after)
	return pool, nil
}

// listUnits makes sure that the store has all of a Workload's Units.
func (r *pools) listUnits(ctx context.Context, key cluster.Key) error {
	if _, ok := r.listed.Load(key); ok {
		return nil
	}
	if err := r.Units.Refresh(ctx, client.InNamespace(key.Namespace), client.MatchingLabels{api.WorkloadLabel: key.Name}); err != nil {
		return err
	}
	r.listed.Store(key, nil)
	return nil
}

func (r *pools) apply(ctx context.Context, w *api.Workload, pool plan.Pool) error {
	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	old := plan.AtRevision(w, pool.OldRevision)
	for i := range min(pool.Start, maxStartsPerRound) {
		from := w
		if i < pool.StartOld {
			from = old
		}
		writes.Go(func() error { return r.start(ctx, from) })
	}
	for _, d := range pool.Drains {
		writes.Go(func() error {
			_, err := r.Units.Patch(ctx, d.Unit, func(u *api.Unit) { u.Spec.Drain = d.Drain })
			return err
		})
	}
	for _, u := range pool.Remove {
		writes.Go(func() error {
			// The fetch updates the store, or the next round would count this unit as a member and remove another.
			err := r.Units.Delete(ctx, u)
			_, fetchErr := r.Units.Fetch(ctx, cluster.KeyOf(u))
			return errors.Join(err, fetchErr)
		})
	}
	return writes.Wait()
}

func (r *pools) start(ctx context.Context, w *api.Workload) error {
	u := &api.Unit{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, GenerateName: w.Name + "-", Labels: poolLabels(w)},
		Spec:       api.UnitSpec{Origin: api.OriginPool, Workload: w.Name, Revision: plan.Revision(w)},
	}
	plan.Adopt(u, w)
	key := cluster.KeyOf(w)
	_, err := r.Units.Create(ctx, u)
	if err == nil {
		r.refused.Delete(key)
		r.retries.reset(key)
		return nil
	}
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		r.refused.Store(key, err.Error())
	}
	r.listed.Delete(key)
	r.Warn(w, "FailedCreate", err.Error())
	return err
}

// poolLabels returns the labels of a pool Unit that runs the Workload's template.
func poolLabels(w *api.Workload) map[string]string {
	return labels.Merge(w.Spec.Template.Labels, labels.Set{api.WorkloadLabel: w.Name})
}
