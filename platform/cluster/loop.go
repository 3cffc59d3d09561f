package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Loop is one reconciler. It runs once for each term in which this replica leads.
type Loop struct {
	Name     string
	Triggers []Trigger
	// Reconcile returns how soon to look again without a trigger; zero means never.
	Reconcile func(context.Context, Key) (time.Duration, error)
}

// Trigger tells a Loop which keys to reconcile.
type Trigger = source.TypedSource[Key]

// On reconciles the key that keyOf returns for an object, both before and after each change. The delay gathers a burst
// of changes into one run. Keys without a name are skipped. keyOf must not use any store.
func On[T Object](s *Store[T], delay time.Duration, keyOf func(T) Key) Trigger {
	return source.TypedFunc[Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
		context.AfterFunc(ctx, s.subscribe(func(old, now T) {
			var none T
			for _, obj := range []T{old, now} {
				if obj != none && keyOf(obj).Name != "" {
					queue.AddAfter(keyOf(obj), delay)
				}
			}
		}))
		return nil
	})
}

// OnChange reconciles the keys that affected returns for a change. One of old and now may be nil. affected runs in a
// goroutine of its own, so it may read the stores.
func OnChange[T Object](s *Store[T], affected func(old, now T) []Key) Trigger {
	return source.TypedFunc[Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
		changes := workqueue.NewTyped[[2]T]()
		context.AfterFunc(ctx, changes.ShutDown)
		context.AfterFunc(ctx, s.subscribe(func(old, now T) { changes.Add([2]T{old, now}) }))
		go func() {
			for change, stopped := changes.Get(); !stopped; change, stopped = changes.Get() {
				for _, key := range affected(change[0], change[1]) {
					queue.Add(key)
				}
				changes.Done(change)
			}
		}()
		return nil
	})
}

// Every reconciles the keys that due gives, once in each period.
func Every(period time.Duration, due func() []Key) Trigger {
	return source.TypedFunc[Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
		go wait.Until(func() {
			for _, key := range due() {
				queue.Add(key)
			}
		}, period, ctx.Done())
		return nil
	})
}

// Keys returns the keys of objects.
func Keys[T Object](objects []T) []Key {
	keys := make([]Key, len(objects))
	for i, obj := range objects {
		keys[i] = KeyOf(obj)
	}
	return keys
}

// Run reconciles until ctx ends.
func (l Loop) Run(ctx context.Context) error {
	c, err := controller.NewTypedUnmanaged(l.Name, controller.TypedOptions[Key]{
		Reconciler:              reconcile.TypedFunc[Key](l.reconcile),
		MaxConcurrentReconciles: 16,
		ReconciliationTimeout:   time.Minute,
		// The default back-off grows to a quarter of an hour, which would still hold keys back long after an outage.
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[Key](50*time.Millisecond, 3*time.Second),
		SkipNameValidation: new(true),
		Logger:             log.Log,
	})
	for i := 0; err == nil && i < len(l.Triggers); i++ {
		err = c.Watch(l.Triggers[i])
	}
	if err != nil {
		return fmt.Errorf("set up %s: %w", l.Name, err)
	}
	if err := c.Start(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("run %s: %w", l.Name, err)
	}
	return nil
}

func (l Loop) reconcile(ctx context.Context, key Key) (reconcile.Result, error) {
	after, err := l.Reconcile(ctx, key)
	switch {
	case IsStale(err):
		// The write that came first usually triggers the loop by itself. This covers the cases in which it does not.
		return reconcile.Result{RequeueAfter: 250 * time.Millisecond}, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return reconcile.Result{}, nil // The object is about to be deleted too.
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}
