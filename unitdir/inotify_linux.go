package unitdir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

const (
	// A signal makes three events. A unit that makes more than this is flooding.
	floodPerSecond = 4 * pacePerSecond
	floodBurst     = 4 * paceBurst
	// slowInterval is how often the slow lane is read.
	slowInterval = 2 * time.Millisecond
	// floodMemory is how long a unit stays in the slow lane after its flood.
	floodMemory = time.Second
)

// inotify watches all units with two instances. The fast lane is read the
// moment it has an event. A unit that floods moves to the slow lane, which is
// read in batches: its events keep their order, but neither wake the agent one
// by one nor overflow its neighbours' queue.
type inotify struct {
	log  *slog.Logger
	file *os.File // the fast lane, for the runtime's poller
	done chan struct{}

	mu         sync.Mutex
	fast, slow *lane
	units      map[*Dir]*watched
	slowTimer  *time.Timer
	closed     bool
	buffer     [64 << 10]byte
}

func newEventSource(log *slog.Logger) (eventSource, error) {
	fast, err := newLane()
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fast.fd), "inotify")
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	slow, err := newLane()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	n := &inotify{log: log, file: file, done: make(chan struct{}), fast: fast, slow: slow, units: map[*Dir]*watched{}}
	go func() {
		defer close(n.done)
		// Read calls this whenever there are events, until the file is closed.
		_ = raw.Read(func(uintptr) bool {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.readFast()
			return false
		})
	}()
	return n, nil
}

func (n *inotify) watch(d *Dir) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return ErrClosed
	}
	u := n.units[d]
	if u == nil {
		u = &watched{dir: d, lane: n.fast, descriptors: map[string]int{}, events: rate.NewLimiter(floodPerSecond, floodBurst)}
		n.units[d] = u
	}
	return u.lane.add(u, u.descriptors)
}

func (n *inotify) forget(d *Dir) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if u := n.units[d]; u != nil && !n.closed {
		for _, wd := range u.descriptors {
			u.lane.remove(wd)
		}
	}
	delete(n.units, d)
}

func (n *inotify) catchUp(d *Dir) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if u := n.units[d]; u != nil && u.lane == n.slow {
		n.read(n.slow)
	} else {
		n.readFast()
	}
	return !n.closed
}

func (n *inotify) readFast() {
	for _, u := range n.read(n.fast) {
		n.move(u, n.slow)
		if n.slowTimer == nil {
			n.slowTimer = time.AfterFunc(slowInterval, n.readSlow)
		}
	}
}

func (n *inotify) readSlow() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.read(n.slow)
	for _, w := range n.slow.watches {
		if time.Since(w.unit.floodedAt) > floodMemory {
			n.move(w.unit, n.fast)
		}
	}
	if n.closed || len(n.slow.watches) == 0 {
		n.slowTimer = nil
		return
	}
	n.slowTimer.Reset(slowInterval)
}

// move changes a unit's lane. For a moment both lanes report it. Emptying the
// old one first repeats those few events in their order, and loses none.
func (n *inotify) move(u *watched, to *lane) {
	if n.closed || u.lane == to {
		return
	}
	descriptors := map[string]int{}
	if err := to.add(u, descriptors); err == nil {
		n.read(u.lane)
		descriptors, u.descriptors = u.descriptors, descriptors
		to, u.lane = u.lane, to
		u.dir.flooding.Store(u.lane == n.slow)
	}
	for _, wd := range descriptors {
		to.remove(wd)
	}
}

// read empties a lane and returns the units that have begun to flood.
func (n *inotify) read(l *lane) (flooding []*watched) {
	for !n.closed {
		size, err := unix.Read(l.fd, n.buffer[:])
		if err != nil {
			if !errors.Is(err, unix.EAGAIN) {
				n.log.Error("cannot read inotify events", "error", err)
			}
			break
		}
		now := time.Now()
		for rest := n.buffer[:size]; len(rest) > 0; {
			wd, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			rest = rest[end:]

			if mask&unix.IN_Q_OVERFLOW != 0 {
				for _, w := range l.watches {
					w.unit.dir.inbox.overflowed()
				}
			} else if w, ok := l.watches[int(wd)]; ok {
				w.deliver(mask, string(name))
				if !w.unit.events.AllowN(now, 1) && !w.unit.floodedAt.Equal(now) {
					w.unit.floodedAt = now
					flooding = append(flooding, w.unit)
				}
			}
		}
		// Room for one more event proves that the queue was empty.
		if size+unix.SizeofInotifyEvent+unix.NAME_MAX+1 <= len(n.buffer) {
			break
		}
	}
	return flooding
}

// excludeWriters takes a read lease, which needs CAP_LEASE or the file's owner.
func (n *inotify) excludeWriters(f *os.File) (bool, error) {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if errors.Is(err, unix.EAGAIN) {
		return false, errUnfinished
	}
	return err == nil, nil
}

func (n *inotify) close() error {
	n.mu.Lock()
	if n.closed {
		n.mu.Unlock()
		return nil
	}
	n.closed = true
	n.mu.Unlock()
	err := errors.Join(n.file.Close(), unix.Close(n.slow.fd))
	<-n.done
	return err
}
