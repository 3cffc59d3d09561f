package unit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/cri"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// run serves the unit until its pod has finished, and then removes it. If ctx ends first, everything stays in
// place for the next agent. It calls onActive when it has completed a new record.
func (u *unit) run(ctx context.Context, onActive func()) (removed bool) {
	reporter := kube.NewReporter(u.Kube, u.objects, u.allocations, u, u.Record().Pod, u.changed)
	defer reporter.Close()
	defer u.closeDirectory()
	u.published = u.Mounts.Published(u.uid)

	for started := time.Now(); ; {
		var wait time.Duration
		var finished bool
		if u.directory() == nil {
			u.Warn("DirectoryFailed", "", u.open(ctx, reporter, onActive))
		}
		if pod := u.Record().Pod; u.directory() == nil {
			wait, finished = retryInterval, pod.Gone || pod.Ended
		} else {
			wait, finished = u.sync(ctx, reporter, started)
		}
		if finished {
			err := u.remove()
			if u.Warn("CleanupFailed", "", err); err == nil {
				return true
			}
			wait = retryInterval
		}
		if !u.changed.Wait(ctx, wait) {
			return false
		}
	}
}

// sync repeats what has failed, and reports to the cluster. It returns how long it can wait for a change, and
// whether the unit can be removed.
func (u *unit) sync(ctx context.Context, reporter *kube.Reporter, started time.Time) (wait time.Duration, finished bool) {
	u.assignPorts(nil)
	behind := u.retry()
	if !u.published {
		u.Warn("DirectoryFailed", "", u.publish())
	}
	rec := u.Record()
	if !u.watchPlayers() || rec.PortFault != "" || behind || !u.published {
		wait = retryInterval
	}
	// An agent that has just started would report that it cannot count the players, and take that back at once.
	if rec.Running() && !rec.Container.Inspected && time.Since(started) < cri.Timeout {
		return retryInterval, false
	}
	wait = notify.Soonest(wait, u.checkMatch())
	counted := u.Kube.Now()
	again, upToDate := reporter.Sync(ctx)
	wait = notify.Soonest(wait, rec.TrafficWait(counted))
	// The last report goes out before the checkpoint is removed, unless there is no pod left to report on.
	return notify.Soonest(wait, again), rec.Finished() && (upToDate || rec.Pod.Gone)
}

// open serves the unit's directory and publishes it if it can. It does nothing while something that belongs in
// the files is still unknown.
func (u *unit) open(ctx context.Context, reporter *kube.Reporter, onActive func()) error {
	if !locked(u, &u.active) {
		if ok, err := u.activate(ctx, reporter); !ok {
			return err
		}
		onActive()
	}
	if err := u.Mounts.Create(u.uid); err != nil {
		return err
	}
	rec := u.Record()
	dir, err := u.Dirs.Open(unitdir.Config{
		Root: u.Mounts.Home(u.uid), View: rec.View(u.Routes.PublicHost()), Log: u.log,
		Signals: func() unitdir.Signals { return locked(u, &u.rec.Signals) }, Apply: u.onSignals,
	})
	if err != nil {
		return fmt.Errorf("serve the unit's directory: %w", err)
	}
	if err := u.publish(); err != nil {
		return errors.Join(err, dir.Close())
	}
	u.update(func(r *record.Record) {
		u.dir = dir
		u.applyHealth(r)
	})
	u.Containers.Poll()
	return nil
}

// activate completes and applies the record of a unit that the checkpoint does not have. A new pod outside a
// Workload needs nothing more for that. Every other one waits for a first look at its Unit object, and one that
// has run before also at its Allocations.
func (u *unit) activate(ctx context.Context, reporter *kube.Reporter) (ok bool, err error) {
	pod, published := u.Record().Pod, u.published
	object, known := reporter.Object(ctx)
	offers, listed := reporter.Offers()
	switch {
	case pod.Gone || pod.Ended,
		!u.admit(pod),
		len(pod.PublicPorts) > 0 && !u.portsOpen.Load(),
		pod.Unit != "" && !pod.HasUnit(object),
		(!known || !listed) && (pod.ContainerID != "" || published):
		return false, nil
	}
	var survivor *record.Survivor
	if published {
		if survivor, err = u.findSurvivor(ctx, pod); err != nil {
			return false, err
		}
	}
	var status api.Report
	if pod.HasUnit(object) {
		status = object.Status.Report
	}
	u.assignPorts(status.PublicEndpoints)
	u.update(func(r *record.Record) {
		r.Rebuild(status, survivor)
		if pod.HasUnit(object) {
			u.applySpec(object)
		}
		if listed && (published || pod.ContainerID != "") {
			u.applyAllocations(offers)
		}
		u.active = true
	})
	u.log.Info("unit added", "rebuilt", published)
	return true, nil
}

// findSurvivor asks the runtime and the datapath about a unit whose checkpoint was lost.
func (u *unit) findSurvivor(ctx context.Context, pod record.Pod) (*record.Survivor, error) {
	c, err := u.Containers.Find(ctx, pod.UID, pod.Container)
	// The Unit's status is about the container that the pod's status names. If that one has ended, its signals
	// and its allocation end with it in the usual way.
	if c.State != record.Running || pod.ContainerID != "" && c.ID != pod.ContainerID {
		c = record.Container{ID: pod.ContainerID}
	}
	s := &record.Survivor{Container: c}
	s.InSet, s.InDatapath = u.Datapath.InSet(string(pod.UID))
	return s, err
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

// remove gives up all that the unit has on the node. The checkpoint goes last, so that the next agent finishes
// what a crash interrupts.
func (u *unit) remove() error {
	u.closeDirectory()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.active = false
	if err := errors.Join(u.Datapath.DeleteUnit(string(u.uid)), u.Players.Forget(string(u.uid)), u.Mounts.Remove(u.uid)); err != nil {
		return err
	}
	u.Ports.Release(string(u.uid))
	u.log.Info("unit removed")
	return u.checkpoint.Remove(string(u.uid))
}
