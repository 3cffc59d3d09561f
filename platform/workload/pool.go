// Package workload applies the plans for Workloads and Units: it keeps pools, and gives each of their units
// a pod, a name, volumes and a shield.
package workload

import (
	"cmp"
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
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

const (
	// batch keeps a busy pool from being counted, and its status written, for each signal.
	batch = 250 * time.Millisecond
	// mostStarts bounds one round, so that a mistyped size can be put right before it is reached.
	mostStarts = 100
	writers    = 8
)

type pools struct {
	*cluster.Cluster
	// counted holds the Workloads whose Units are all in the store. That is not known of one that an earlier
	// leader kept, or after a create whose answer was lost, and starting units then would overshoot.
	counted sync.Map
	// refused holds the error text for each Workload whose last create of a Unit was refused.
	refused sync.Map
	retries retries
	// shared remembers, by claim, whether many may write to it.
	shared *cache.Expiring
	// protected holds the Workloads whose claims were looked at lately, each with what protect returned.
	protected *cache.Expiring
}

// Pools returns the loop that keeps each Workload's pool. Make a new one for each term as leader.
func Pools(c *cluster.Cluster) cluster.Loop {
	r := &pools{
		Cluster: c, retries: retries{turns: cache.NewExpiringWithClock(c.Clock)},
		shared: cache.NewExpiringWithClock(c.Clock), protected: cache.NewExpiringWithClock(c.Clock),
	}
	return cluster.Loop{Name: "workload", Reconcile: r.reconcile, Triggers: []cluster.Trigger{
		cluster.On(c.Workloads, 0, cluster.KeyOf),
		cluster.On(c.Units, batch, cluster.WorkloadOf),
		cluster.On(c.Pods, batch, cluster.WorkloadInLabel),
		cluster.On(c.Budgets, batch, cluster.WorkloadInLabel),
		cluster.On(c.Services, batch, cluster.WorkloadInLabel),
		c.OnNodeState(cluster.WorkloadOf),
	}}
}

func (r *pools) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	w := r.Workloads.Get(key)
	if w == nil || w.DeletionTimestamp != nil {
		return 0, r.dissolve(ctx, key, w)
	}
	w, err := r.Workloads.Patch(ctx, w, func(w *api.Workload) { controllerutil.AddFinalizer(w, api.Finalizer) })
	if err != nil {
		return 0, err
	}
	groupErr := ensureGroup(ctx, r.Cluster, key)
	if groupErr != nil {
		r.Warn(w, "FailedCreate", groupErr.Error())
	}
	if err := r.count(ctx, key); err != nil {
		return 0, err
	}

	pool, err := r.plan(ctx, w)
	if err != nil {
		return 0, err
	}
	if message, ok := r.refused.Load(key); ok && pool.Start > 0 {
		pool.Refused(message.(string), r.retries.takeTurn(key, w, r.Clock.Now()))
	}
	// The status goes first: it holds the back-off, and its write fails if the spec has changed meanwhile.
	if _, err := r.Workloads.PatchStatus(ctx, w, func(w *api.Workload) { w.Status = pool.Status }); err != nil {
		return 0, err
	}
	err = errors.Join(r.apply(ctx, w, pool), groupErr)
	return plan.Soonest(pool.After, r.protect(ctx, w)), err
}

// protect sees to a Workload's claims at most once an hour. New ones are protected from the start. After a
// failure, which must not hold the pool up, it returns how soon it wants to try again.
func (r *pools) protect(ctx context.Context, w *api.Workload) time.Duration {
	if retry, lately := r.protected.Get(w.UID); lately {
		return retry.(time.Duration)
	}
	var retry time.Duration
	if err := protectClaims(ctx, r.Client, w); err != nil {
		r.Warn(w, "FailedUpdate", "cannot protect the volume claims from pruning: "+err.Error())
		retry = time.Minute
	}
	r.protected.Set(w.UID, retry, cmp.Or(retry, time.Hour))
	return retry
}

func (r *pools) plan(ctx context.Context, w *api.Workload) (plan.Pool, error) {
	units := r.UnitsOf(cluster.KeyOf(w))
	exclusive, err := r.writesExclusively(ctx, w)
	if err != nil {
		return plan.Pool{}, err
	}
	// The clock is read once, or a cordon could fall due between the check below and the plan.
	now := r.Clock.Now()
	var after time.Duration
	for i, u := range units {
		// Without overlap, no replacement can show beforehand that the unit has somewhere to go.
		if due, _ := plan.LeavesCordon(u, w, now); due && exclusive && u.Spec.Origin == api.OriginPool {
			if units[i].Stuck, err = stuck(ctx, r.Cluster, w, u.Unit); err != nil {
				return plan.Pool{}, err
			}
			after = lookElsewhere
		}
	}
	pool := plan.ForPool(w, units, now, !exclusive)
	pool.After = plan.Soonest(pool.After, after)
	return pool, nil
}

func (r *pools) count(ctx context.Context, key cluster.Key) error {
	if _, ok := r.counted.Load(key); ok {
		return nil
	}
	if err := r.Units.Refresh(ctx, client.InNamespace(key.Namespace), client.MatchingLabels{api.WorkloadLabel: key.Name}); err != nil {
		return err
	}
	r.counted.Store(key, nil)
	return nil
}

func (r *pools) apply(ctx context.Context, w *api.Workload, pool plan.Pool) error {
	var writes errgroup.Group
	writes.SetLimit(writers)
	for range min(pool.Start, mostStarts) {
		writes.Go(func() error { return r.start(ctx, w) })
	}
	for _, d := range pool.Drains {
		writes.Go(func() error {
			_, err := r.Units.Patch(ctx, d.Unit, func(u *api.Unit) { u.Spec.Drain = d.Drain })
			return err
		})
	}
	for _, u := range pool.Remove {
		writes.Go(func() error {
			// The next round must not take it for a member, and remove another.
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
		Spec:       api.UnitSpec{Origin: api.OriginPool, Workload: w.Name},
	}
	plan.Adopt(u, w)
	_, err := r.Units.Create(ctx, u)
	if err == nil {
		r.refused.Delete(cluster.KeyOf(w))
		return nil
	}
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		r.refused.Store(cluster.KeyOf(w), err.Error())
	}
	r.counted.Delete(cluster.KeyOf(w))
	r.Warn(w, "FailedCreate", err.Error())
	return err
}

// poolLabels are those of a pool Unit that runs the present template.
func poolLabels(w *api.Workload) map[string]string {
	return labels.Merge(w.Spec.Template.Labels, labels.Set{api.WorkloadLabel: w.Name})
}
