package node

import (
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"zaroz.dev/zaroz/unitdir"
)

// How soon the runtime is asked again. containerd 1.6 has no stream of events.
const (
	pollStarting = 20 * time.Millisecond  // a container has just been created
	pollWaiting  = 200 * time.Millisecond // a unit has no process that the kernel would tell us about
	pollStalled  = 5 * time.Second        // that has been so for a while
	pollResting  = 5 * time.Minute        // the kernel tells of each exit, and the kubelet of the rest
)

// steadyTime is how long a container must run to end its unit's crash loop.
const steadyTime = 10 * time.Second

// pollBackoff slows the polling for something that has been awaited since that time. A restart is
// noticed sooner all the same: by the new program's ready, or by the kubelet's report.
func pollBackoff(since time.Time) time.Duration {
	return min(max(time.Since(since)/2, pollWaiting), pollStalled)
}

// followContainers keeps each record's container current.
func (a *agent) followContainers(ctx context.Context) {
	defer a.processes.close()
	var failingSince time.Time
	unsteady := map[types.UID]time.Time{}
	for {
		wait, err := a.pollContainers(ctx, unsteady)
		if err == nil {
			failingSince = time.Time{}
		} else {
			if failingSince.IsZero() && ctx.Err() == nil {
				failingSince = time.Now()
				a.Log.Warn("cannot follow the units' containers; trying again", "error", err)
			}
			wait = sooner(wait, pollBackoff(failingSince))
		}
		if !a.containersChanged.wait(ctx, wait) {
			return
		}
	}
}

// pollContainers returns how soon to poll again. It keeps in unsteady since when each unit has been
// without a container that runs steadily.
func (a *agent) pollContainers(ctx context.Context, unsteady map[types.UID]time.Time) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, runtimeTimeout)
	defer cancel()
	units, asked := a.units.all(), time.Now()
	newest, err := a.runtime.newest(ctx)
	if err != nil {
		return 0, err
	}
	wait, live := pollResting, map[string]bool{}
	var errs []error
	for _, u := range units {
		if u.directory() == nil {
			continue
		}
		if err := u.hearContainer(ctx, newest[containerKey{u.uid, u.snapshot().Pod.Container}], asked); !errors.Is(err, unitdir.ErrClosed) {
			errs = append(errs, err)
		}
		rec := u.snapshot()
		c := rec.Container
		live[c.ID] = c.State == running
		if c.State != running && unsteady[u.uid].IsZero() {
			unsteady[u.uid] = asked
		} else if c.State == running && time.Since(c.Created) > steadyTime {
			delete(unsteady, u.uid)
		}
		switch _, watched := a.processes.lookup(c.ID); {
		case c.State == created && time.Since(c.Created) < 5*time.Second:
			wait = pollStarting
		case c.State != running:
			wait = min(wait, pollBackoff(unsteady[u.uid]))
		case !watched || rec.Pod.Sandboxed: // whose process may be the sandbox's
			wait = min(wait, pollWaiting)
		}
	}
	maps.DeleteFunc(unsteady, func(uid types.UID, _ time.Time) bool { return a.units.get(uid) == nil })
	a.processes.keep(live)
	return wait, errors.Join(errs...)
}

// hearContainer takes the unit's newest container, or nil if it has none, as of the time asked.
func (u *unit) hearContainer(ctx context.Context, c *cri.Container, asked time.Time) error {
	dir, known := u.directory(), u.snapshot().Container
	born := time.Unix(0, c.GetCreatedAt())
	if dir == nil || c == nil && known.ID == "" {
		return nil
	}
	if c != nil && c.GetId() != known.ID && (born.After(known.Created) || c.GetState() == cri.ContainerState_CONTAINER_RUNNING) {
		// The first container keeps what init containers said for it.
		if known.ID != "" || c.GetMetadata().GetAttempt() > 0 {
			u.exit(known.ID)
			if err := dir.Reset(born); err != nil {
				return err
			}
		}
		known = container{ID: c.GetId(), Created: born, State: created, Addrs: known.Addrs}
		u.update(func(r *record) { r.Container = known })
		u.hearReach()
	}

	switch {
	case c.GetId() != known.ID, c.GetState() == cri.ContainerState_CONTAINER_EXITED, known.State == exited:
		if known.Cleared {
			return nil
		}
		u.exit(known.ID)
		// No newer container existed when the runtime was asked, so all said before then is the dead one's.
		if err := dir.Reset(asked); err != nil {
			return err
		}
		u.update(func(r *record) { r.Container.Cleared = true })
	case c.GetState() == cri.ContainerState_CONTAINER_RUNNING:
		if inspected, _ := u.agent.processes.lookup(known.ID); inspected {
			return nil
		}
		addrs, pid, err := u.agent.runtime.inspect(ctx, c)
		if err != nil {
			return err
		}
		// The pid first: whoever sees the container run may ask for it. An early exit is final.
		u.agent.processes.watch(known.ID, pid, func() {
			u.exit(known.ID)
			u.agent.containersChanged.ring()
		})
		u.update(func(r *record) {
			if r.Container.State != exited {
				r.Container.State, r.Container.Created, r.Container.Addrs = running, born, addrs
			}
		})
	}
	return nil
}

// exit takes the unit out of the set and ends its allocation, if id is still its container.
func (u *unit) exit(id string) {
	// A shutdown written in the last instant must count before anybody acts on the exit.
	if dir := u.directory(); dir != nil {
		dir.Flush()
	}
	u.update(func(r *record) {
		if r.Container.ID == id {
			r.Container.State = exited
		}
	})
}
