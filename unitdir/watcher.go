package unitdir

import (
	"log/slog"
	"os"
)

// Watcher hears the signal files of all units. It does no more than note
// which file changed, so no unit waits for another.
type Watcher struct {
	log    *slog.Logger
	events eventSource
}

// eventSource is inotify on Linux and fsnotify elsewhere. It reports to each Dir's inbox.
type eventSource interface {
	// watch starts to watch d's folders, or follows one that was replaced.
	watch(d *Dir) error
	forget(d *Dir)
	// catchUp delivers all of d's events up to now, or reports that it cannot.
	catchUp(d *Dir) bool
	// excludeWriters keeps writers away until f is closed, or reports that it
	// cannot. It returns errUnfinished if one has the file open.
	excludeWriters(f *os.File) (bool, error)
	close() error
}

// NewWatcher starts a Watcher. Units without a logger of their own use log.
func NewWatcher(log *slog.Logger) (*Watcher, error) {
	if log == nil {
		log = slog.Default()
	}
	events, err := newEventSource(log)
	if err != nil {
		return nil, err
	}
	return &Watcher{log: log, events: events}, nil
}

// Close stops the Watcher. Close each Dir first.
func (w *Watcher) Close() error { return w.events.close() }
