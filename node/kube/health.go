package kube

import (
	"context"
	"math/rand/v2"
	"time"

	"zaroz.dev/zaroz/internal/notify"
)

// An outage shows within probeInterval + probeTimeout. The contract promises a 503 within five seconds.
const (
	probeInterval = 1500 * time.Millisecond
	probeTimeout  = 3 * time.Second
)

// resumeSpread is the time over which a node's watches come back after they have ended together.
const resumeSpread = time.Second

// Probe keeps Health current until ctx ends, and calls each listener when an outage begins or ends.
func (c *Client) Probe(ctx context.Context, listeners ...func()) {
	for ok := true; ok; ok = notify.Sleep(ctx, probeInterval) {
		err := c.Core.RESTClient().Get().AbsPath("/livez").Timeout(probeTimeout).MaxRetries(0).Do(ctx).Error()
		switch {
		case ctx.Err() != nil:
		case c.Health.Set(err):
			for _, listener := range listeners {
				listener()
			}
		case err != nil:
			// After packet loss, TCP's back-off could keep the old connections silent for minutes. They are
			// closed only at the second failure, since a server that is merely slow would have to take them all again.
			c.CloseConnections()
		}
	}
}

// waitUntilReachable holds a request back during an outage, so that hundreds of watches do not each retry through it.
// After an outage, or if spread is set, it adds a random pause so that they do not all come at once.
func (c *Client) waitUntilReachable(ctx context.Context, spread bool) {
	reachable, period := c.Health.State()
	if !reachable {
		select {
		case <-period.Done():
		case <-ctx.Done():
		}
	}
	if !reachable || spread {
		notify.Sleep(ctx, rand.N(resumeSpread))
	}
}

// outlivedOutage reports whether an offer has waited out an outage, so that its caller has had a 503. That
// compares two machines' clocks, so it applies only just after an outage: clock skew must never stop allocation.
func (c *Client) outlivedOutage(offered time.Time) bool {
	now := c.Now()
	return now.Sub(c.Health.Recovered()) < time.Minute && now.Sub(offered) > 4*time.Second
}
