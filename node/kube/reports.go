package kube

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
)

// LastReports returns the reports in the Units' statuses that came from this node. It tries until it has them, and
// returns false if ctx ends first.
func (c *Client) LastReports(ctx context.Context) ([]api.Report, bool) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listed := notify.New()
	cache := NewCache(c, c.units(""), metav1.ListOptions{FieldSelector: "status.node=" + c.Node}, func(u *api.Unit) api.Report { return u.Status.Report }, listed)
	running.Go(func() { cache.Run(ctx) })
	ok := listed.Wait(ctx, 0)
	return slices.Collect(maps.Values(cache.Snapshot())), ok
}
