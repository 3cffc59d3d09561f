package unitdir

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
)

// Watcher watches the directories of all units.
type Watcher struct {
	log    *slog.Logger
	events eventSource
}

// eventSource is inotify on Linux and fsnotify elsewhere.
type eventSource interface {
	// watch starts to watch d's folders, including any that was replaced since the last call.
	watch(d *Dir) error
	unwatch(d *Dir)
	// catchUp delivers all events up to now, and reports whether it could.
	catchUp() bool
	// excludeWriters keeps writers away until f is closed, and reports whether it
	// could. It returns errUnfinished if a writer has the file open.
	excludeWriters(f *os.File) (bool, error)
	close() error
}

// NewWatcher starts a Watcher. Units without a logger of their own use log.
func NewWatcher(log *slog.Logger) (*Watcher, error) {
	log = cmp.Or(log, slog.Default())
	events, err := newEventSource(log)
	if err != nil {
		return nil, fmt.Errorf("start the file watcher: %w", err)
	}
	return &Watcher{log: log, events: events}, nil
}

// Close stops the Watcher. Close each Dir first.
func (w *Watcher) Close() error { return w.events.close() }
