package cluster

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/apihealth"
)

// Lead runs a new set of loops for each term in which this replica holds the Lease, until ctx ends. Losing the Lease
// ends the term, not the process. A replica that comes back with the same identity, after an outage or a crash, takes
// its Lease again without waiting for it to expire.
func (c *Cluster) Lead(ctx context.Context, identity string, loops func() []Loop) error {
	for c.Synced(ctx) == nil && ctx.Err() == nil {
		if err := c.term(ctx, identity, loops); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) term(ctx context.Context, identity string, loops func() []Loop) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name: api.ControllerName,
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: c.Namespace, Name: api.ControllerName},
			Client:     c.leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 8 * time.Second, RetryPeriod: time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { elected <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("set up leader election: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		elector.Run(ctx)
		return nil
	})
	select {
	case <-ctx.Done():
	case term := <-elected:
		c.leading.Store(true)
		defer c.leading.Store(false)
		for _, loop := range loops() {
			group.Go(func() error { return loop.Run(term) })
		}
	}
	return group.Wait()
}

// Leading reports whether this replica runs the loops.
func (c *Cluster) Leading() bool { return c.leading.Load() }

// maxSilence is how long the API server may fail to answer. Callers are promised a 503 within five seconds.
const maxSilence = 4 * time.Second

// Probe keeps Health current until ctx ends. It reads the Lease and not a health endpoint, so that an API server
// without its etcd counts as unreachable.
func (c *Cluster) Probe(ctx context.Context) {
	silence := time.AfterFunc(maxSilence, func() { c.Health.Set(apihealth.ErrUnreachable) })
	defer silence.Stop()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, err := c.leases.Leases(c.Namespace).Get(ctx, api.ControllerName, metav1.GetOptions{})
		if client.IgnoreNotFound(err) == nil {
			silence.Reset(maxSilence)
			c.Health.Set(nil)
		}
	}, 500*time.Millisecond)
}
