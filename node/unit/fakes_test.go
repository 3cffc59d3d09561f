package unit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// The parts that need root or a container runtime have these stand-ins. They outlive an agent, as the kernel does.

type fakeDatapath struct {
	units sync.Map // of lb.Unit, by ID
	err   fault
}

func (d *fakeDatapath) SetUnit(u lb.Unit) error {
	err := d.err.get()
	if err == nil {
		d.units.Store(u.ID, u)
	}
	return err
}

func (d *fakeDatapath) InSet(id string) (inSet, known bool) {
	u, known := d.units.Load(id)
	return known && u.(lb.Unit).InSet, known
}

func (d *fakeDatapath) DeleteUnit(id string) error { d.units.Delete(id); return nil }
func (d *fakeDatapath) Prune() error               { return nil }

// fault is an error that a test can switch on and off.
type fault struct{ err atomic.Pointer[error] }

func (f *fault) set(err error) { f.err.Store(&err) }

func (f *fault) get() error {
	if err := f.err.Load(); err != nil {
		return *err
	}
	return nil
}

type fakePlayers struct {
	count   atomic.Pointer[players.Count]
	watched atomic.Pointer[players.Pod]
}

func (p *fakePlayers) Count(string) players.Count    { return ptr.Deref(p.count.Load(), players.Count{}) }
func (p *fakePlayers) Watch(pod players.Pod) error   { p.watched.Store(&pod); return nil }
func (p *fakePlayers) Forget(string) error           { return nil }
func (p *fakePlayers) Prune(func(string) bool) error { return nil }

// fakeMounts gives each unit a plain folder.
type fakeMounts struct {
	dir       string
	published sync.Map // by UID, the content of unit.json at the first Publish
}

func (m *fakeMounts) Home(uid types.UID) string  { return filepath.Join(m.dir, string(uid)) }
func (m *fakeMounts) Create(uid types.UID) error { return os.MkdirAll(m.Home(uid), 0o755) }

func (m *fakeMounts) Publish(uid types.UID) error {
	content, _ := os.ReadFile(filepath.Join(m.Home(uid), unitdir.Public, "unit.json")) // A test may publish an empty folder.
	m.published.LoadOrStore(uid, content)
	return nil
}

func (m *fakeMounts) Published(uid types.UID) bool {
	_, ok := m.published.Load(uid)
	return ok
}

func (m *fakeMounts) Remove(uid types.UID) error {
	m.published.Delete(uid)
	return os.RemoveAll(m.Home(uid))
}

func (m *fakeMounts) Prune(keep func(types.UID) bool) (err error) {
	for uid := range m.published.Range {
		if !keep(uid.(types.UID)) {
			err = errors.Join(err, m.Remove(uid.(types.UID)))
		}
	}
	return err
}

// fakeContainers has one container for whichever pod asks.
type fakeContainers struct {
	newest atomic.Pointer[record.Container]
	polls  atomic.Int32
}

func (c *fakeContainers) Poll() { c.polls.Add(1) }

func (c *fakeContainers) Find(context.Context, types.UID, string) (record.Container, error) {
	return *c.newest.Load(), nil
}

type fakeRoutes struct {
	host      atomic.Pointer[string]
	nodePorts atomic.Pointer[ports.Claims]
}

func (r *fakeRoutes) PublicHost() string      { return ptr.Deref(r.host.Load(), "203.0.113.7") }
func (r *fakeRoutes) NodePorts() ports.Claims { return ptr.Deref(r.nodePorts.Load(), nil) }
func (r *fakeRoutes) Synced() bool            { return true }
