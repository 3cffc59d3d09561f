package players

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cilium/ebpf"

	"zaroz.dev/zaroz/internal/bpfutil"
	"zaroz.dev/zaroz/internal/notify"
)

// Config says where a Monitor keeps its state.
type Config struct {
	// PinDir is a folder on a BPF file system, for the Monitor alone.
	PinDir string
	Log    *slog.Logger
}

// Pod says which pod to watch, and which of its traffic does not come from players.
type Pod struct {
	// ID is the pod's UID.
	ID string
	// PID is a running process in the pod's network namespace.
	PID int
	// IgnorePorts are at most 64 ports of the pod, for both protocols. A port to which a proxy's rules
	// redirect the players inside the pod must not be among them.
	IgnorePorts []uint16
	// ProbePorts are the TCP ports that the kubelet probes, at most 64.
	ProbePorts []uint16
	// QuietAfter is how long a UDP player counts after its last packet.
	QuietAfter time.Duration
}

// Count is what is known of a pod's players.
type Count struct {
	Players int
	// Unsure says that there may be players who were not seen.
	Unsure bool
	// Playing says that one of the players is a TCP connection that is more than 5 s old, or a UDP flow that has
	// sent more packets than a query has, with no pause.
	Playing bool
	// Sporadic says that one is a UDP flow that has outlasted a query, but sends as seldom as a server browser.
	Sporadic bool
	// Connecting says that one has made a TCP connection in the last 5 s.
	Connecting bool
}

// Monitor watches the pods of one node. Its methods may be called concurrently.
type Monitor struct {
	config     Config
	spec       *ebpf.CollectionSpec
	wakeups    *ebpf.Map
	nodeCookie uint64
	// pollNow asks Run to poll the active watches without waiting for pollInterval.
	pollNow notify.Notifier
	// clsact lets tests attach as on a kernel without TCX.
	clsact bool
	// newContainerAge is the age up to which a container counts as just started.
	newContainerAge time.Duration

	mu      sync.Mutex
	watches map[string]*watch
}

// Open prepares to watch pods. It must be called in the node's network namespace. What an earlier
// Monitor pinned keeps running, and Watch takes it over.
func Open(c Config) (*Monitor, error) {
	c.Log = cmp.Or(c.Log, slog.Default())
	spec, err := relocatedSpec()
	if err != nil {
		return nil, fmt.Errorf("prepare the program that watches for players: %w", err)
	}
	cookie, err := currentCookie()
	if err != nil {
		return nil, fmt.Errorf("identify the node's network namespace: %w", err)
	}
	wakeups, err := bpfutil.OpenMap(filepath.Join(c.PinDir, wakeupsPin), spec.Maps[wakeupsMap])
	if err != nil {
		return nil, fmt.Errorf("pin a ring buffer in %s: %w", c.PinDir, err)
	}
	return &Monitor{
		config: c, spec: spec, wakeups: wakeups, nodeCookie: cookie, pollNow: notify.New(), newContainerAge: 10 * time.Second,
		watches: map[string]*watch{},
	}, nil
}

// Close releases the process's resources. The programs and their tables stay pinned.
func (m *Monitor) Close() (err error) {
	for _, w := range m.allWatches() {
		w.mu.Lock()
		err = errors.Join(err, w.release())
		w.mu.Unlock()
	}
	return errors.Join(err, m.wakeups.Close())
}

// Watch starts to watch a pod, or applies its changed settings. It is cheap if nothing has changed.
// After an error the pod's Count is Unsure, until a later call succeeds.
func (m *Monitor) Watch(p Pod) error {
	w, err := m.lockWatch(p.ID)
	if err != nil {
		return err
	}
	defer w.mu.Unlock()
	// Each try loads a program, so the tries back off: they wait half as long as the failure has lasted.
	backingOff := time.Since(w.lastTry) < min(w.lastTry.Sub(w.failingSince)/2, time.Minute)
	if w.pod.equal(p) && (w.err == nil && w.table != nil || w.err != nil && backingOff) {
		return w.err
	}
	err = m.update(w, p)
	if w.lastTry = time.Now(); err == nil || w.err == nil {
		w.failingSince = w.lastTry
		m.activate(w)
	}
	p.IgnorePorts, p.ProbePorts = slices.Clone(p.IgnorePorts), slices.Clone(p.ProbePorts)
	if w.pod, w.err = p, nil; err != nil {
		w.err = fmt.Errorf("watch for players: %w", err)
	}
	return w.err
}

// Count returns a pod's players. It is zero only if there is none at this moment. Any other number
// may be two seconds behind the pod's TCP connections.
func (m *Monitor) Count(id string) Count {
	m.mu.Lock()
	w := m.watches[id]
	m.mu.Unlock()
	if w == nil {
		return Count{Unsure: true}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	count := w.count()
	// Run has to compare with what the caller saw last, or it could fail to report the next player.
	if count != w.reported {
		w.reported = count
		m.activate(w)
	}
	return count
}

// Forget takes the program off a pod and removes its state. It succeeds if there is none.
func (m *Monitor) Forget(id string) error {
	w, err := m.lockWatch(id)
	if err != nil {
		return err
	}
	defer w.mu.Unlock()
	w.forgotten = true
	err = errors.Join(detach(w.dir), w.release())
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.watches, id)
	if err != nil {
		return fmt.Errorf("stop watching for players: %w", err)
	}
	return nil
}

// Prune forgets each pod for which keep returns false, including those that earlier agents watched.
func (m *Monitor) Prune(keep func(id string) bool) error {
	ids, err := bpfutil.ListPins(m.config.PinDir, podPrefix)
	for _, id := range ids {
		if !keep(id) {
			err = errors.Join(err, m.Forget(id))
		}
	}
	return err
}

// Remove takes the programs off all pods and removes pinDir. It succeeds if nothing is there.
func Remove(pinDir string) error {
	ids, err := bpfutil.ListPins(pinDir, podPrefix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, id := range ids {
		err = errors.Join(err, detach(filepath.Join(pinDir, podPrefix+id)))
	}
	if err == nil {
		err = os.RemoveAll(pinDir)
	}
	if err != nil {
		return fmt.Errorf("stop watching for players: %w", err)
	}
	return nil
}

func (m *Monitor) allWatches() []*watch {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.watches))
}

// lockWatch returns a pod's watch with its mutex held. It adds a watch if there is none.
func (m *Monitor) lockWatch(id string) (*watch, error) {
	if id == "" || strings.ContainsAny(id, "./") {
		return nil, fmt.Errorf("%q is not a pod's UID", id)
	}
	for {
		m.mu.Lock()
		w := m.watches[id]
		if w == nil {
			w = &watch{id: id, dir: filepath.Join(m.config.PinDir, podPrefix+id), log: m.config.Log, reported: Count{Unsure: true}}
			m.watches[id] = w
		}
		m.mu.Unlock()
		w.mu.Lock()
		if !w.forgotten {
			return w, nil
		}
		w.mu.Unlock()
	}
}
