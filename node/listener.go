package node

import (
	"context"
	"sync"
	"time"
)

const (
	// silence is how long a pod must have had no connection to count as empty.
	silence        = 5 * time.Second
	listenInterval = 2 * time.Second
)

// listen looks at the pods whose silence matters, and wakes a unit only when its verdict turns.
func (a *agent) listen(ctx context.Context) {
	for bell(nil).wait(ctx, listenInterval) {
		for _, u := range a.units.all() {
			if u.listener.turned(time.Now()) {
				u.changed.ring()
			}
		}
	}
}

// listener tells whether anybody talks to a pod. It reads the counters of the pod's own network
// namespace, since players who come through an ingress controller or kube-proxy are in no table of ours.
type listener struct {
	mu sync.Mutex
	// wanted is set from a call of silent until one of rest.
	wanted bool
	dials  []int32

	tap            tap
	last           counters
	probes         allowance
	looked, heard  time.Time
	lookedDraining bool
}

// silent errs towards false: that only makes a drain wait longer.
func (l *listener) silent(rec *record, pid int, now time.Time) bool {
	if rec.Pod.HostNetwork || rec.Pod.Sandboxed {
		return false // the counters are not the pod's
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	draining := rec.Drain != ""
	// The look after the drain notice is the one that SIGTERM follows, so it is never skipped.
	if !l.wanted || pid != l.tap.pid || draining != l.lookedDraining {
		l.tap.close()
		l.wanted, l.tap.pid, l.dials, l.lookedDraining = true, pid, rec.Pod.Dials, draining
		l.look(now)
	}
	return l.verdict()
}

// turned takes another look if one is wanted, and says whether that changed the verdict.
func (l *listener) turned(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	was := l.verdict()
	if l.wanted {
		l.look(now)
	}
	return l.verdict() != was
}

// rest ends the looks, until silent is called again.
func (l *listener) rest() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wanted = false
	l.tap.close()
}

func (l *listener) look(now time.Time) {
	c, connected, err := l.tap.read()
	onlyProbes := l.probes.covers(c.accepted-l.last.accepted, l.dials, now.Sub(l.looked))
	if err != nil || connected || c.datagrams != l.last.datagrams || !onlyProbes {
		l.heard = now
	}
	l.last, l.looked = c, now
}

func (l *listener) verdict() bool { return l.looked.Sub(l.heard) >= silence }
