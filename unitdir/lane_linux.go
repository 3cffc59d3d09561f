package unitdir

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// lane is one inotify instance.
type lane struct {
	fd      int
	watches map[int]watch // by watch descriptor
}

// watch is one folder of a unit.
type watch struct {
	unit   *watched
	folder string
}

// watched is a unit and the lane that it is in.
type watched struct {
	dir         *Dir
	lane        *lane
	descriptors map[string]int // by folder
	events      *rate.Limiter
	floodedAt   time.Time
}

func watchMasks(t *tree) map[string]uint32 {
	return map[string]uint32{
		t.public:  unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE,
		t.signals: unix.IN_CREATE | unix.IN_CLOSE_WRITE | unix.IN_MOVE,
		t.spent:   unix.IN_CLOSE_WRITE,
	}
}

func newLane() (*lane, error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("start inotify (is the sysctl fs.inotify.max_user_instances used up?): %w", err)
	}
	return &lane{fd: fd, watches: map[int]watch{}}, nil
}

// add watches u's folders and records them in descriptors.
func (l *lane) add(u *watched, descriptors map[string]int) error {
	for folder, mask := range watchMasks(u.dir.root) {
		path := filepath.Join(u.dir.root.Name(), folder)
		wd, err := unix.InotifyAddWatch(l.fd, path, mask|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
		if errors.Is(err, unix.ENOSPC) {
			return fmt.Errorf("watch %s: raise the sysctl fs.inotify.max_user_watches", path)
		} else if err != nil {
			return fmt.Errorf("watch %s: %w", path, err)
		}
		if other, ok := l.watches[wd]; ok && other.unit != u {
			return fmt.Errorf("watch %s: it is open already", path)
		}
		if old, ok := descriptors[folder]; ok && old != wd {
			l.remove(old)
		}
		descriptors[folder], l.watches[wd] = wd, watch{u, folder}
	}
	return nil
}

func (l *lane) remove(wd int) {
	// The kernel has dropped the watch itself if the folder is gone.
	_, _ = unix.InotifyRmWatch(l.fd, uint32(wd))
	delete(l.watches, wd)
}

func (w watch) deliver(mask uint32, name string) {
	in, root := w.unit.dir.inbox, w.unit.dir.root
	switch {
	case w.folder == root.public:
		in.disturbed()
	case mask&unix.IN_CREATE != 0:
		in.created(name)
	case mask&unix.IN_MOVED_FROM != 0:
		in.movedAway(name)
	case mask&(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) != 0:
		in.written(mark{name: name, spent: w.folder == root.spent, closed: true})
	}
}
