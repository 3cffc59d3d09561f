package cri

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// How soon the runtime is polled again.
const (
	pollStarting = 20 * time.Millisecond  // A container has just been created.
	pollWaiting  = 200 * time.Millisecond // A unit has no process whose exit the kernel would report.
	pollStalled  = 5 * time.Second        // That has been so for a while.
	pollResting  = 5 * time.Minute        // The kernel reports each exit, and the kubelet everything else.
)

// stableTime is how long a container must run to end its unit's crash loop.
const stableTime = 10 * time.Second

// Unit is told about its container.
type Unit interface {
	Record() record.Record
	// OnContainer takes the unit's newest container at the time listed, which has no ID if there is none.
	// restart is true if the kubelet has run an earlier one.
	OnContainer(c record.Container, restart bool, listed time.Time) error
	// OnAddresses takes the pod's addresses before its first container runs. Only a unit with public ports gets them.
	OnAddresses([]netip.Addr)
	// OnRunning takes that container again, once it runs and has been inspected.
	OnRunning(record.Container)
	OnExit(container string)
}

// Watcher tells units when their containers start and exit.
type Watcher struct {
	runtime *Runtime
	log     *slog.Logger
	changed notify.Notifier
	exits   sync.WaitGroup
	// pidfds has an entry for each running container that was inspected. It is nil if the process cannot be watched.
	pidfds map[string]*os.File
	// unstable says since when each unit has been without a container that ran for stableTime.
	unstable map[types.UID]time.Time
}

// NewWatcher returns a Watcher that does nothing until Run is called.
func NewWatcher(runtime *Runtime, log *slog.Logger) *Watcher {
	return &Watcher{runtime: runtime, log: log, changed: notify.New(), pidfds: map[string]*os.File{}}
}

// Poll has Run ask the runtime at once.
func (w *Watcher) Poll() { w.changed.Notify() }

// Find returns a pod's newest container of that name, inspected if it is running.
func (w *Watcher) Find(ctx context.Context, pod types.UID, name string) (record.Container, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	newest, err := w.runtime.newest(ctx)
	c := newest[containerKey{pod, name}]
	if describe(c).State != record.Running {
		return describe(c), err
	}
	return w.runtime.inspect(ctx, c)
}

// Run keeps the units informed until ctx ends.
func (w *Watcher) Run(ctx context.Context, units func() []Unit) {
	defer w.exits.Wait()
	defer w.keepPidfds(nil)
	var failingSince time.Time
	for {
		wait, err := w.poll(ctx, units())
		if err == nil {
			failingSince = time.Time{}
		} else {
			if failingSince.IsZero() && ctx.Err() == nil {
				failingSince = time.Now()
				w.log.Warn("cannot follow the units' containers; trying again", "error", err)
			}
			wait = notify.Soonest(wait, pollBackoff(failingSince))
		}
		if !w.changed.Wait(ctx, wait) {
			return
		}
	}
}

// pollBackoff slows the polling the longer something has been awaited. A restart is still noticed at once, through
// the new program's ready or the kubelet's report.
func pollBackoff(since time.Time) time.Duration {
	return min(max(time.Since(since)/2, pollWaiting), pollStalled)
}

// poll returns how soon to poll again.
func (w *Watcher) poll(ctx context.Context, units []Unit) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	listed := time.Now()
	newest, err := w.runtime.newest(ctx)
	if err != nil {
		return 0, err
	}
	wait, running, unstable := pollResting, map[string]bool{}, map[types.UID]time.Time{}
	var errs []error
	sandboxes := sync.OnceValues(func() (map[types.UID]string, error) { return w.runtime.readySandboxes(ctx) })
	for _, u := range units {
		pod := u.Record().Pod
		if err := w.update(ctx, u, newest[containerKey{pod.UID, pod.Container}], listed); !errors.Is(err, unitdir.ErrClosed) {
			errs = append(errs, err)
		}
		rec := u.Record()
		c := rec.Container
		running[c.ID] = c.State == record.Running
		if since, was := w.unstable[pod.UID]; !running[c.ID] || was && time.Since(c.Created) <= stableTime {
			unstable[pod.UID] = cmp.Or(since, listed)
		}
		// A server may announce itself as soon as it starts, and that has to leave from its public port.
		if len(rec.Public) > 0 && len(c.Addrs) == 0 && !running[c.ID] && !pod.HostNetwork {
			errs = append(errs, w.findAddresses(ctx, u, sandboxes))
			wait = min(wait, max(pollStarting, min(time.Since(unstable[pod.UID])/100, pollStalled)))
		}
		switch {
		case c.State == record.Created && time.Since(c.Created) < 5*time.Second:
			wait = pollStarting
		case !running[c.ID]:
			wait = min(wait, pollBackoff(unstable[pod.UID]))
		case w.pidfds[c.ID] == nil || pod.Sandboxed: // The process may be the sandbox's, and outlive the container.
			wait = min(wait, pollWaiting)
		}
	}
	w.unstable = unstable
	w.keepPidfds(running)
	return wait, errors.Join(errs...)
}

func (w *Watcher) findAddresses(ctx context.Context, u Unit, sandboxes func() (map[types.UID]string, error)) error {
	ready, err := sandboxes()
	id, found := ready[u.Record().Pod.UID]
	if !found {
		return err
	}
	addrs, _, err := w.runtime.inspectPod(ctx, id)
	if err == nil {
		u.OnAddresses(addrs)
	}
	return err
}

// update tells a unit of its newest container, which may be nil. A running one is inspected and watched once.
func (w *Watcher) update(ctx context.Context, u Unit, newest *runtimeapi.Container, listed time.Time) error {
	c := describe(newest)
	if err := u.OnContainer(c, newest.GetMetadata().GetAttempt() > 0, listed); err != nil {
		return err
	}
	// The runtime may still list a container as running whose exit the kernel has reported.
	if _, inspected := w.pidfds[c.ID]; inspected || c.State != record.Running || u.Record().Container.State == record.Exited {
		return nil
	}
	c, err := w.runtime.inspect(ctx, newest)
	if err != nil {
		return err
	}
	u.OnRunning(c)
	w.pidfds[c.ID] = w.watchExit(c.PID, func() {
		u.OnExit(c.ID)
		w.Poll()
	})
	return nil
}
