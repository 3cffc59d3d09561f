package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

// roster has a unit for each unit pod on the node.
type roster struct {
	agent   *agent
	shelf   shelf[record]
	changed bell
	running sync.WaitGroup

	mu    sync.Mutex
	units map[types.UID]*unit
}

// restoreRoster puts the checkpoint's units into the datapath.
func restoreRoster(a *agent) (*roster, error) {
	r := &roster{
		agent: a, shelf: shelf[record](filepath.Join(a.stateDir(), "units")),
		changed: newBell(), units: map[types.UID]*unit{},
	}
	records, err := r.shelf.load(func(rec record) string { return string(rec.Pod.UID) }, a.Log)
	if err != nil {
		return nil, err
	}
	for _, rec := range records {
		rec.Pod.Restored = true
		rec.settle()
		u := newUnit(a, rec)
		u.active, u.saved = true, rec
		a.ports.restore(u.uid, rec.Public)
		if err := a.datapath.SetUnit(rec.backend()); err != nil {
			u.log.Error("cannot restore the unit to the datapath; trying again", "error", err)
			u.behind = true
		}
		r.units[u.uid] = u
	}
	return r, nil
}

func (r *roster) all() []*unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.units))
}

func (r *roster) get(uid types.UID) *unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.units[uid]
}

func (r *roster) start(ctx context.Context, u *unit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.units[u.uid] = u
	r.running.Go(func() {
		// A unit that was merely interrupted stays listed, or a sweep would take its mounts for leftovers.
		if removed := u.run(ctx); !removed {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.units, u.uid)
		r.changed.ring()
	})
}

func (r *roster) run(ctx context.Context) {
	a := r.agent
	defer r.running.Wait()
	for _, u := range r.all() {
		r.start(ctx, u)
	}
	feed := &feed[*corev1.Pod, *sighting]{
		keep:    func(p *corev1.Pod) *sighting { return sight(p, a.ClusterDomain) },
		changed: r.changed,
	}
	r.running.Go(func() {
		feed.run(ctx, a.cluster, source{client: a.cluster.core.RESTClient(), resource: "pods", fields: "spec.nodeName=" + a.Node})
	})

	var seen map[types.UID]*sighting
	var swept bool
	var retry time.Duration
	for r.changed.wait(ctx, retry) {
		pods := feed.snapshot()
		if pods == nil {
			continue
		}
		r.follow(ctx, pods, seen)
		seen, retry = pods, 0
		if swept || !a.routes.complete.Load() || slices.ContainsFunc(r.all(), (*unit).rebuilding) {
			continue
		}
		err := r.sweep()
		if swept = err == nil; !swept {
			a.Log.Error("cannot remove what earlier agents left; trying again", "error", err)
			retry = retryInterval
		}
	}
}

// follow hands each unit what has changed of its pod since seen.
func (r *roster) follow(ctx context.Context, pods, seen map[types.UID]*sighting) {
	var hostPorts []uint16
	for _, s := range pods {
		hostPorts = append(hostPorts, s.hostPorts...)
	}
	r.agent.ports.avoid(hostPorts)

	for _, u := range r.all() {
		if pods[u.uid] == nil && !u.snapshot().Pod.Gone {
			u.update(func(rec *record) { rec.Pod.Gone, rec.Pod.Leaving = true, api.DrainDestroy })
		}
	}
	for uid, s := range pods {
		if !s.unit || s == seen[uid] {
			continue
		}
		if u := r.get(uid); u != nil {
			u.hearPod(s)
		} else if !s.Ended {
			u := newUnit(r.agent, record{Pod: s.pod})
			u.hearPod(s)
			r.start(ctx, u)
		}
	}
}

// rebuilding says that the datapath may hold the only trace of this unit's state.
func (u *unit) rebuilding() bool { return !u.isActive() && u.agent.mounts.published(u.uid) }

// sweep removes the mounts and the datapath's entries that no checkpoint and no object accounts for.
func (r *roster) sweep() error {
	uids, err := r.agent.mounts.list()
	errs := []error{err}
	for _, uid := range uids {
		if r.get(uid) == nil {
			errs = append(errs, r.agent.mounts.remove(uid))
		}
	}
	errs = append(errs, r.agent.players.Prune(func(id string) bool { return r.get(types.UID(id)) != nil }))
	if err := r.agent.datapath.Prune(); err != nil {
		errs = append(errs, fmt.Errorf("prune the datapath: %w", err))
	}
	return errors.Join(errs...)
}
