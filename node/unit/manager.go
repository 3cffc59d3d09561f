package unit

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/checkpoint"
	"zaroz.dev/zaroz/node/cri"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/record"
)

// Manager runs a unit for each pod on the node that mounts /zaroz.
type Manager struct {
	config      Config
	checkpoint  checkpoint.Dir[record.Record]
	changed     notify.Notifier
	objects     *kube.Units
	allocations *kube.Allocations
	csi         csiGate
	running     sync.WaitGroup
	// reports is nil until it has been read. syncPorts then sets portsOpen.
	reports   atomic.Pointer[[]api.Report]
	portsOpen atomic.Bool

	mu    sync.Mutex
	units map[types.UID]*unit
}

// Restore puts the units of the checkpoint into the datapath.
func Restore(c Config) (*Manager, error) {
	m := &Manager{
		config: c, checkpoint: checkpoint.Dir[record.Record](filepath.Join(c.StateDir, "units")),
		changed: notify.New(), objects: kube.NewUnits(c.Kube), allocations: kube.NewAllocations(c.Kube), units: map[types.UID]*unit{},
		csi: csiGate{driver: c.CSI},
	}
	records, err := m.checkpoint.Load(func(rec record.Record) string { return string(rec.Pod.UID) }, c.Log)
	if err != nil {
		return nil, err
	}
	for _, rec := range records {
		rec.Restore()
		u := m.newUnit(rec)
		u.active, u.saved = true, rec
		c.Ports.Restore(string(u.uid), rec.PortRequest().Ports)
		if err := c.Datapath.SetUnit(rec.Backend()); err != nil {
			u.log.Error("cannot restore the unit to the datapath; trying again", "error", err)
			u.behind = true
		}
		m.units[u.uid] = u
	}
	return m, nil
}

func (m *Manager) all() []*unit {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.units))
}

func (m *Manager) get(uid types.UID) *unit {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.units[uid]
}

// Len returns the number of units.
func (m *Manager) Len() int { return len(m.all()) }

// Served returns the units whose directory is served, and which may therefore have a container.
func (m *Manager) Served() (served []cri.Unit) {
	for _, u := range m.all() {
		if u.directory() != nil {
			served = append(served, u)
		}
	}
	return served
}

// Count counts the units by the reason for being out of the set, and those that lag behind their record.
func (m *Manager) Count() (byReason map[api.Reason]int, behind int) {
	byReason = map[api.Reason]int{}
	for _, u := range m.all() {
		rec := u.Record()
		byReason[rec.OutOfSet()]++
		if locked(u, &u.behind) {
			behind++
		}
	}
	return byReason, behind
}

// OnPlayers is to be called when the number of a pod's players may have changed.
func (m *Manager) OnPlayers(pod string) { m.wake(types.UID(pod)) }

func (m *Manager) wake(pod types.UID) {
	if u := m.get(pod); u != nil {
		u.changed.Notify()
	}
}

// wakeNamed may find two units, while a pod's successor of the same name starts.
func (m *Manager) wakeNamed(name types.NamespacedName) {
	for _, u := range m.all() {
		if u.name == name {
			u.changed.Notify()
		}
	}
}

func (m *Manager) wakeAll() {
	for _, u := range m.all() {
		u.changed.Notify()
	}
}

// OnNodePorts is to be called when the Services' node ports have changed.
func (m *Manager) OnNodePorts() { m.changed.Notify() }

// Refresh is to be called when the API server's health, or anything else in Config.Routes, has changed.
func (m *Manager) Refresh() {
	for _, u := range m.all() {
		u.update(u.applyHealth) // This also writes the node's present address to the files.
	}
	m.changed.Notify()
}

// Run follows the node's pods until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	defer m.running.Wait()
	for _, u := range m.all() {
		m.start(ctx, u)
	}
	client := m.config.Kube
	parse := func(p *corev1.Pod) *record.PodInfo { return record.ParsePod(p, m.config.ClusterDomain) }
	cache := kube.NewCache(client, client.Core.Pods(""), metav1.ListOptions{FieldSelector: "spec.nodeName=" + client.Node}, parse, m.changed)
	m.running.Go(func() { cache.Run(ctx) })
	m.running.Go(func() { m.objects.Run(ctx, m.wakeAll, m.wakeNamed) })
	m.running.Go(func() { m.allocations.Run(ctx, m.wakeAll, m.wake) })
	if m.config.CSI != nil {
		m.running.Go(func() { m.followNamespaces(ctx) })
	}

	var seen map[types.UID]*record.PodInfo
	var pruned bool
	var retry time.Duration
	for m.changed.Wait(ctx, retry) {
		pods := cache.Snapshot()
		if pods == nil {
			continue
		}
		m.csi.setPods(pods)
		if seen == nil {
			m.running.Go(func() { m.readReports(ctx, slices.Collect(maps.Values(pods))) })
		}
		// A new unit must find the latest hostPorts in the table, and the table opens only once the first units exist.
		if m.portsOpen.Load() {
			m.syncPorts(pods)
		}
		if m.syncPods(ctx, pods, seen); !m.portsOpen.Load() {
			m.syncPorts(pods)
		}
		seen, retry = pods, 0
		if pruned || !m.config.Routes.Synced() || slices.ContainsFunc(m.all(), (*unit).rebuilding) {
			continue
		}
		err := m.prune()
		if pruned = err == nil; !pruned {
			m.config.Log.Error("cannot remove what earlier agents left; trying again", "error", err)
			retry = retryInterval
		}
	}
}

func (m *Manager) start(ctx context.Context, u *unit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.units[u.uid] = u
	m.running.Go(func() {
		// A unit that was only interrupted stays listed, or prune would remove its mounts.
		if removed := u.run(ctx, m.changed.Notify); removed {
			m.mu.Lock()
			defer m.mu.Unlock()
			delete(m.units, u.uid)
			m.changed.Notify()
		}
	})
}

// syncPods hands each unit its pod if that has changed since seen, and starts units for new pods.
func (m *Manager) syncPods(ctx context.Context, pods, seen map[types.UID]*record.PodInfo) {
	for _, u := range m.all() {
		if pods[u.uid] == nil && !u.Record().Pod.Gone {
			u.update(func(r *record.Record) { r.Pod.Gone, r.Pod.Terminating = true, api.DrainDestroy })
		}
	}
	for uid, info := range pods {
		if !info.IsUnit || info == seen[uid] {
			continue
		}
		if u := m.get(uid); u != nil {
			u.onPod(info)
		} else if !info.Ended {
			u := m.newUnit(record.Record{Pod: info.Pod})
			u.onPod(info)
			m.start(ctx, u)
		}
	}
}

// rebuilding reports whether the datapath may hold the only trace of this unit's state.
func (u *unit) rebuilding() bool { return !locked(u, &u.active) && u.Mounts.Published(u.uid) }

// prune removes the mounts, programs and map entries that belong to no unit and no Service.
func (m *Manager) prune() error {
	known := func(uid types.UID) bool { return m.get(uid) != nil }
	return errors.Join(
		m.config.Mounts.Prune(known),
		m.config.Players.Prune(func(id string) bool { return known(types.UID(id)) }),
		m.config.Datapath.Prune())
}
