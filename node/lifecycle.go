package node

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// run serves the unit until its pod has finished, and then removes it. If ctx ends first, all stays in
// place for the next agent.
func (u *unit) run(ctx context.Context) (removed bool) {
	ctx, cancel := context.WithCancel(ctx)
	r := newReporter(u)
	var watching sync.WaitGroup
	watching.Go(func() { r.watch(ctx) })
	defer watching.Wait()
	defer cancel()
	defer u.closeDirectory()

	for {
		// A write to the API server grows a stack to tens of KiB, which this goroutine would keep.
		var wait time.Duration
		var done bool
		var stepping sync.WaitGroup
		stepping.Go(func() { wait, done = u.step(ctx, r) })
		stepping.Wait()
		if done || !u.changed.wait(ctx, wait) {
			return done
		}
	}
}

// step does what is due, and says how long the next step can wait for a change.
func (u *unit) step(ctx context.Context, r *reporter) (wait time.Duration, done bool) {
	if u.directory() == nil {
		opened, err := u.open(ctx, r)
		u.warn("DirectoryFailed", "", err)
		if p := u.snapshot().Pod; !opened && (p.Gone || p.Ended) {
			return u.leave()
		} else if !opened {
			return retryInterval, false
		}
	}
	if short, behind := u.assignPorts(nil), u.catchUp(); !u.watchPlayers() || short || behind {
		wait = retryInterval
	}
	rec := u.snapshot()
	// An agent that has just started would report that it cannot tell who plays, and take that back at once.
	if inspected, _ := u.agent.processes.lookup(rec.Container.ID); rec.running() && !inspected && time.Since(r.started) < runtimeTimeout {
		return retryInterval, false
	}
	again, told := r.tell(ctx)
	// The last report goes out before the checkpoint goes, unless there is no pod left to report on.
	if rec.finished() && (told || rec.Pod.Gone) {
		return u.leave()
	}
	return sooner(wait, again), false
}

func (u *unit) leave() (wait time.Duration, done bool) {
	err := u.remove()
	u.warn("CleanupFailed", "", err)
	return retryInterval, err == nil
}

// open serves the unit's directory and shows it to the kubelet. It returns false while something that
// belongs in the files is still unknown.
func (u *unit) open(ctx context.Context, r *reporter) (bool, error) {
	a := u.agent
	if !u.isActive() {
		if ok, err := u.complete(ctx, r); !ok {
			return false, err
		}
	}
	if err := a.mounts.create(u.uid); err != nil {
		return false, err
	}
	rec := u.snapshot()
	dir, err := a.watcher.Open(unitdir.Config{
		Root: a.mounts.home(u.uid), View: rec.view(a.routes.publicHost()), Signals: func() unitdir.Signals { return u.snapshot().Signals },
		Apply: u.applySignals, Log: u.log,
	})
	if err != nil {
		return false, fmt.Errorf("serve the unit's directory: %w", err)
	}
	if err := a.mounts.publish(u.uid); err != nil {
		return false, errors.Join(err, dir.Close())
	}
	u.update(func(*record) { u.dir = dir })
	u.hearReach()
	a.containersChanged.ring()
	return true, nil
}

func (u *unit) isActive() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.active
}

// complete fills in the record of a unit that the checkpoint does not have, and puts it in force. A
// new pod of origin pod needs nothing more; every other waits for a first look at its Unit object.
func (u *unit) complete(ctx context.Context, r *reporter) (bool, error) {
	a, p := u.agent, u.snapshot().Pod
	object, known := r.object()
	switch {
	case p.Gone || p.Ended,
		len(p.PublicPorts) > 0 && a.routes.publicHost() == "",
		p.Unit != "" && !p.has(object),
		!known && (p.ContainerID != "" || a.mounts.published(u.uid)):
		return false, nil
	}
	survivor, err := a.survivor(ctx, p)
	if err != nil {
		return false, err
	}
	var status api.Report
	if p.has(object) {
		status = object.Status.Report
	}
	u.assignPorts(status.PublicEndpoints)
	u.update(func(rec *record) {
		rec.recover(status, survivor)
		if p.has(object) {
			u.obey(rec, object)
		}
		u.active = true
	})
	u.log.Info("unit added", "rebuilt", survivor != nil)
	a.units.changed.ring()
	return true, nil
}

func (u *unit) closeDirectory() {
	u.mu.Lock()
	dir := u.dir
	u.dir = nil
	u.mu.Unlock()
	if dir != nil {
		if err := dir.Close(); err != nil {
			u.log.Warn("cannot close the directory", "error", err)
		}
	}
}

// remove gives up all that the unit has on the node. The checkpoint goes last, so that the next agent
// finishes what a crash interrupts.
func (u *unit) remove() error {
	u.closeDirectory()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.active = false
	if err := errors.Join(u.agent.datapath.DeleteUnit(string(u.uid)), u.agent.players.Forget(string(u.uid)), u.agent.mounts.remove(u.uid)); err != nil {
		return err
	}
	_, _ = u.agent.ports.assign(u.uid, nil, u.rec.Public, nil) // wanting none cannot fail
	u.rec.Public = nil
	u.log.Info("unit removed")
	return u.agent.units.shelf.remove(string(u.uid))
}
