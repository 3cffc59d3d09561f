package kube

import (
	"context"
	"sync"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
)

// LastReport returns the report in a Unit's status if that came from this node, and else the zero Report. It tries
// until the API server has answered, or ctx ends.
func (c *Client) LastReport(ctx context.Context, namespace, name string) api.Report {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listed := notify.New()
	cache := NewCache(c, c.units(namespace), Named(name), func(u *api.Unit) api.Report { return u.Status.Report }, listed)
	cache.perUnit = true
	running.Go(func() { cache.Run(ctx) })
	listed.Wait(ctx, 0)
	for _, report := range cache.Snapshot() {
		if report.Node == c.Node {
			return report
		}
	}
	return api.Report{}
}
