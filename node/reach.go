package node

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// An outage shows within probeInterval + probeTimeout, which the contract's 503 needs under 5 s.
const (
	probeInterval = 1500 * time.Millisecond
	probeTimeout  = 3 * time.Second
)

// resumeSpread is the time over which a node's watches come back after they have ended together.
const resumeSpread = time.Second

// reach says whether the API server answers. It assumes so until a probe fails.
type reach struct {
	mu sync.Mutex
	// back is closed when an outage ends, and is nil outside one.
	back chan struct{}
	// returned is when the last outage ended.
	returned time.Time
}

// outlived says whether an offer has waited out an outage, so that its caller has had a 503. It compares two
// machines' clocks, and does so only just after an outage: skew alone must never stop allocation.
func (r *reach) outlived(offered, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return now.Sub(r.returned) < time.Minute && now.Sub(offered) > 4*time.Second
}

func (r *reach) outage() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.back
}

func (r *reach) ok() bool { return r.outage() == nil }

// await waits out an outage, so that hundreds of watches do not each retry and log through it. They
// then go on one by one.
func (r *reach) await(ctx context.Context) {
	if back := r.outage(); back != nil {
		select {
		case <-back:
			pauseBeforeResuming(ctx)
		case <-ctx.Done():
		}
	}
}

func pauseBeforeResuming(ctx context.Context) { bell(nil).wait(ctx, 1+rand.N(resumeSpread)) }

// set records a probe's result, and reports whether it changed.
func (r *reach) set(ok bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case ok == (r.back == nil):
		return false
	case ok:
		close(r.back)
		r.back, r.returned = nil, time.Now()
	default:
		r.back = make(chan struct{})
	}
	return true
}

// probeAPI asks the API server for a sign of life, since a watch on a frozen or cut-off server looks
// like a watch on a quiet cluster.
func (a *agent) probeAPI(ctx context.Context) {
	for ok := true; ok; ok = bell(nil).wait(ctx, probeInterval) {
		err := a.cluster.core.RESTClient().Get().AbsPath("/livez").Timeout(probeTimeout).MaxRetries(0).Do(ctx).Error()
		if ctx.Err() != nil {
			return
		}
		if a.cluster.reach.set(err == nil) {
			if err != nil {
				a.Log.Warn("the API server is unreachable; units keep serving", "error", err)
			} else {
				a.Log.Info("the API server is back")
			}
			a.routes.changed.ring()
			for _, u := range a.units.all() {
				u.hearReach()
			}
		} else if err != nil {
			// After a black hole, TCP's own back-off could keep these silent for minutes. They are spared
			// at the first failure, since a server that is merely slow would have to take them all again.
			a.cluster.dialer.CloseAll()
		}
	}
}
