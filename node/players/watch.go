package players

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"zaroz.dev/zaroz/bpf"
)

// watch is a Monitor's state for one pod.
type watch struct {
	id, dir string
	log     *slog.Logger
	// cookie identifies the pod's network namespace, which is what a wake-up names. It is 0 while table is nil.
	cookie atomic.Uint64
	// active is set while the Count may change without a wake-up. Run polls only the active watches.
	active atomic.Bool

	mu  sync.Mutex
	pod Pod
	// table is nil until the program is attached.
	table *table
	netns namespace
	tcp   connections
	// err is the result of the last try to apply pod.
	err                   error
	lastTry, failingSince time.Time
	// forgotten says that Forget has dropped this watch.
	forgotten bool
	// reported is the last Count that Run or a caller has seen.
	reported Count
}

func (p Pod) equal(q Pod) bool {
	return p.PID == q.PID && p.QuietAfter == q.QuietAfter &&
		slices.Equal(p.IgnorePorts, q.IgnorePorts) && slices.Equal(p.ProbePorts, q.ProbePorts)
}

func (p Pod) check() error {
	switch {
	case len(p.IgnorePorts) > maxPorts:
		return fmt.Errorf("%d ports are to be ignored, and the limit is %d", len(p.IgnorePorts), maxPorts)
	case len(p.ProbePorts) > maxPorts:
		return fmt.Errorf("%d ports are probed, and the limit is %d", len(p.ProbePorts), maxPorts)
	case p.QuietAfter < 0:
		return fmt.Errorf("quietAfter is negative: %s", p.QuietAfter)
	}
	return nil
}

func (m *Monitor) update(w *watch, p Pod) error {
	if err := p.check(); err != nil {
		return err
	}
	if w.table == nil || w.err != nil || p.PID != w.pod.PID {
		err := inNamespaceOf(p.PID, func(ns namespace) error {
			if ns.cookie == m.nodeCookie {
				return fmt.Errorf("process %d is in the node's own network namespace", p.PID)
			}
			if w.table != nil && ns.cookie == w.netns.cookie {
				w.netns = ns
				return nil
			}
			return errors.Join(w.release(), m.start(w, p, ns))
		})
		if err != nil {
			return err
		}
	}
	w.table.configure(p)
	w.tcp = connections{}
	return nil
}

// start attaches the program, or takes over from the one that is there. It runs in the pod's namespace.
func (m *Monitor) start(w *watch, p Pod, ns namespace) (err error) {
	// If the pod's sandbox was recreated, the pinned state belongs to its old namespace.
	if pinned, _, err := pinnedNamespace(w.dir); err != nil || pinned.cookie != ns.cookie {
		if err := detach(w.dir); err != nil {
			return err
		}
	}
	t, program, err := m.load(w.dir)
	if err != nil {
		return err
	}
	defer program.Close()
	defer func() {
		if err != nil {
			err = errors.Join(err, t.close())
		}
	}()
	if t.NetnsCookie == 0 {
		t.Seed, t.NodeCookie, t.NetnsInode, t.NetnsCookie = rand.Uint64(), m.nodeCookie, ns.inode, ns.cookie
	}
	if t.EphemeralMin, t.EphemeralMax, err = ephemeralPorts(); err != nil {
		return err
	}
	t.configure(p)
	if err := m.attach(w.dir, program, t); err != nil {
		return err
	}
	if t.WatchedSince == 0 {
		if err := m.recordEarlierTraffic(t, p); err != nil {
			return err
		}
		t.WatchedSince = now()
	}
	// An earlier agent may have asked for a wake-up and never read it, so this one starts over.
	atomic.StoreUint32(&t.Armed, 0)
	w.table, w.netns = t, ns
	w.cookie.Store(ns.cookie)
	return nil
}

// release unmaps a pod's table, which stays pinned.
func (w *watch) release() error {
	t := w.table
	if t == nil {
		return nil
	}
	w.table = nil
	w.cookie.Store(0)
	return t.close()
}

func (w *watch) count() Count {
	if w.table == nil {
		return Count{Unsure: true}
	}
	// A handshake counts until the list of connections has it, so the table is read first.
	at := now()
	players := w.table.players(at)
	if w.tcp.stale(w.table, at, len(players) > 0) {
		failed := w.tcp.err != nil
		if w.tcp = readConnections(&w.netns, w.table, at); w.tcp.err != nil && !failed {
			w.log.Warn("Cannot list a pod's TCP connections, so it is taken to have players", "uid", w.id, "error", w.tcp.err)
		}
	}
	count := Count{Unsure: w.err != nil || w.tcp.err != nil || w.table.unsure(at)}
	oldConnections := len(w.tcp.open)
	for _, f := range players {
		switch {
		case f.Kind == bpf.PlayersKindHANDSHAKE:
			count.Connecting = true
		case f.Packets > uint8(bpf.PlayersLimitQUERY_PACKETS):
			count.Playing = true
		case f.Kind == bpf.PlayersKindSESSION:
			count.Sporadic = true
		}
		if w.tcp.open[f.Key] {
			oldConnections--
		}
	}
	count.Players, count.Playing = len(players)+oldConnections, count.Playing || oldConnections > 0
	return count
}
