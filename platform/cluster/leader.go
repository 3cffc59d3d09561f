package cluster

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"zaroz.dev/zaroz/api"
)

// Lead runs a fresh set of loops for each term in which this replica holds the lease, until ctx ends.
// Losing the lease ends the term, not the process. A replica that comes back under the same identity,
// after an outage or a crash, takes its lease up again without waiting for it to run out.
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

// Leading says whether this replica runs the loops.
func (c *Cluster) Leading() bool { return c.leading.Load() }
