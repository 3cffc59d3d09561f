package node

import (
	"context"
	"errors"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"zaroz.dev/zaroz/unitdir"
)

// How soon the runtime is asked again. containerd 1.6 has no stream of events.
const (
	pollStarting = 20 * time.Millisecond  // a container has just been created
	pollWaiting  = 200 * time.Millisecond // a unit has no process that the kernel would tell us about
	pollResting  = 30 * time.Second
)

// followContainers keeps each record's container current.
func (a *agent) followContainers(ctx context.Context) {
	defer a.processes.close()
	var failing bool
	for {
		wait, err := a.pollContainers(ctx)
		if err != nil {
			wait = pollWaiting
			if !failing && ctx.Err() == nil {
				a.Log.Warn("cannot follow the units' containers; trying again", "error", err)
			}
		}
		failing = err != nil
		if !a.containersChanged.wait(ctx, wait) {
			return
		}
	}
}

func (a *agent) pollContainers(ctx context.Context) (time.Duration, error) {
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
		if _, watched := a.processes.lookup(c.ID); c.State == created && time.Since(c.Created) < 5*time.Second {
			wait = pollStarting
		} else if !watched || c.State != running || rec.Pod.Sandboxed { // whose process may be the sandbox's
			wait = min(wait, pollWaiting)
		}
	}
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
