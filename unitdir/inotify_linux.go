package unitdir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// inotify watches all units with one instance. If a flood overflows the kernel's queue,
// no signal is lost: the files are still there, and each unit scans for them.
type inotify struct {
	log      *slog.Logger
	fd, stop int // stop is an eventfd that ends run
	running  sync.WaitGroup

	mu      sync.Mutex
	watches map[int]watch // by watch descriptor; nil once closed
	buffer  [64 << 10]byte
}

// watch is one folder of a unit.
type watch struct {
	dir    *Dir
	folder string
}

func newEventSource(log *slog.Logger) (_ eventSource, err error) {
	n := &inotify{log: log, watches: map[int]watch{}}
	if n.fd, err = openInotify(); err != nil {
		return nil, fmt.Errorf("%w (is the sysctl fs.inotify.max_user_instances used up?)", err)
	}
	if n.stop, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		return nil, errors.Join(err, unix.Close(n.fd))
	}
	n.running.Go(n.run)
	return n, nil
}

// run delivers events as they come. If they come too often, a pause of 100 µs turns them into batches, so that
// a flood cannot use up the agent's CPU. Go's own poller would wake for every event, and its timers take 1 ms.
func (n *inotify) run() {
	fds := []unix.PollFd{{Fd: int32(n.fd), Events: unix.POLLIN}, {Fd: int32(n.stop), Events: unix.POLLIN}}
	for wakeUps := newLimiter(); n.catchUp(); {
		runtime.Gosched() // lets the readers that were just woken have this thread
		// If either call is interrupted, the loop only goes round early.
		if !wakeUps.Allow() {
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 100_000}, nil)
		}
		_, _ = unix.Poll(fds, -1)
	}
}

func (n *inotify) catchUp() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.watches == nil {
		return false
	}
	// Reading until the queue is empty might never end in a flood, so read only what is there now.
	queued, err := unix.IoctlGetUint32(n.fd, unix.TIOCINQ)
	for left, size := int(queued), 0; left > 0 && err == nil; left -= size {
		size, err = unix.Read(n.fd, n.buffer[:])
		for events := n.buffer[:max(size, 0)]; len(events) > 0; {
			wd, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			n.deliver(int(wd), mask, string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))
			events = events[end:]
		}
	}
	if err != nil {
		n.log.Error("cannot read inotify events", "error", err)
	}
	return true
}

func (n *inotify) deliver(wd int, mask uint32, name string) {
	switch w, known := n.watches[wd]; {
	case mask&unix.IN_Q_OVERFLOW != 0:
		for _, w := range n.watches {
			w.dir.onEventsLost()
		}
	case !known:
	case w.folder == w.dir.root.public, w.folder == w.dir.root.ports, mask&unix.IN_CREATE != 0:
		w.dir.repairSoon() // a new entry may be a link, a FIFO or a folder, for which no close follows
	case mask&unix.IN_MOVED_FROM != 0:
		w.dir.onMovedAway(name)
	case mask&(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) != 0:
		w.dir.onWritten(signalFile{name: name, consumed: w.folder == w.dir.root.consumed, complete: true})
	}
}

func (n *inotify) watch(d *Dir) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.watches == nil {
		return ErrClosed
	}
	for folder, mask := range map[string]uint32{
		d.root.public:   unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE,
		d.root.ports:    unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE,
		d.root.signals:  unix.IN_CREATE | unix.IN_CLOSE_WRITE | unix.IN_MOVE,
		d.root.consumed: unix.IN_CLOSE_WRITE,
	} {
		path, w := d.root.abs(folder), watch{d, folder}
		wd, err := unix.InotifyAddWatch(n.fd, path, mask|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
		switch old, known := n.watches[wd]; {
		case folder == d.root.ports && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)): // its creation brings another call
		case errors.Is(err, unix.ENOSPC):
			return fmt.Errorf("watch %s: raise the sysctl fs.inotify.max_user_watches", path)
		case err != nil:
			return fmt.Errorf("watch %s: %w", path, err)
		case known && old.dir != d:
			return fmt.Errorf("watch %s: it is open already", path)
		case old != w:
			n.remove(func(other watch) bool { return other == w })
			n.watches[wd] = w
		}
	}
	return nil
}

func (n *inotify) unwatch(d *Dir) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.remove(func(w watch) bool { return w.dir == d })
}

func (n *inotify) remove(match func(watch) bool) {
	for wd, w := range n.watches {
		if match(w) {
			_, _ = unix.InotifyRmWatch(n.fd, uint32(wd)) // fails if the folder is gone, and its watch with it
			delete(n.watches, wd)
		}
	}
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
	wasClosed := n.watches == nil
	n.watches = nil
	n.mu.Unlock()
	if wasClosed {
		return nil
	}
	_, err := unix.Write(n.stop, binary.NativeEndian.AppendUint64(nil, 1))
	n.running.Wait()
	return errors.Join(err, unix.Close(n.fd), unix.Close(n.stop))
}
