package unitdir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// ErrClosed is returned by a Dir or Watcher that has been closed.
var ErrClosed = errors.New("the unit's directory is closed")

// Config describes one unit's directory.
type Config struct {
	// Root is an existing directory for this unit alone. The program must see only its folder [Public].
	Root string
	// Flat makes Root itself the program's folder, for a program that is trusted.
	Flat bool
	// View is the first content of the files. A file that has it already is not touched.
	View View
	// Signals returns what Apply last got, even if that call failed. It is called
	// only where Apply could be, so both may take the same lock.
	Signals func() Signals
	// Apply puts a changed state in force and makes it durable. Calls come one at a
	// time and in order. After an error a request is answered with 500, but the signal
	// stands: later ones build on it, and Apply is repeated until it succeeds.
	// Of the Dir's methods, Apply may call only SetView, AllocationDelay and SetReachable.
	Apply func(Signals) error
	// Log gets a limited number of lines about what the program does wrong.
	Log *slog.Logger
}

// Dir serves one unit's directory. SetView, AllocationDelay and SetReachable
// never wait for a running Apply. The other methods do.
type Dir struct {
	config           Config
	root             *tree
	events           eventSource
	log              *unitLog
	queue            queue
	files            *files
	socket           *socket
	limiter          *rate.Limiter // counts requests and signal files
	reader, repairer *task
	closeOnce        sync.Once

	// applyMu is held while signals are read and applied, and guards the fields below.
	applyMu     sync.Mutex
	applyFailed bool                   // whether the last call of Apply failed
	writtenAt   map[string]time.Time   // when each consumed file was written, until it is overridden
	unstamped   map[string]fs.FileInfo // the files that were read but could not be stamped
	unknown     map[string]bool        // the unknown names that were in signals/ at the last repair
	backoff     time.Duration          // above zero while a file cannot be read yet
	closed      bool
}

// Open creates or takes over a unit's directory, writes the files, applies the signal
// files that are waiting, and serves the socket. It may call Apply before it
// returns. If the program has left no room for a file, Open logs that and keeps trying.
func (w *Watcher) Open(c Config) (*Dir, error) {
	root, err := openTree(c.Root, c.Flat)
	if err != nil {
		return nil, fmt.Errorf("open unit directory: %w", err)
	}
	d := &Dir{
		config: Config{Signals: c.Signals, Apply: c.Apply}, // without the View, which may be large
		root:   root, events: w.events, log: newUnitLog(cmp.Or(c.Log, w.log)), files: newFiles(root), limiter: newLimiter(),
		writtenAt: map[string]time.Time{}, unstamped: map[string]fs.FileInfo{},
	}
	d.reader, d.repairer, d.socket = newTask(d.readQueue), newTask(d.repair), newSocket(d)

	d.applyMu.Lock()
	err = d.open(c.View)
	d.closed = err != nil
	d.applyMu.Unlock()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open unit directory %s: %w", c.Root, err), d.Close())
	}
	return d, nil
}

func (d *Dir) open(v View) error {
	if err := d.watchFolders(); err != nil {
		return err
	}
	if err := d.files.load(v); err != nil {
		return err
	}
	d.files.holdAllocations(d.config.Signals().Said.Ready)
	// A directory that was in use is served whatever its program did to it.
	isNew := len(d.files.histories[stateFile].versions) == 0
	if err := errors.Join(d.socket.listen(), d.files.repair()); err != nil && isNew {
		return err
	}
	d.repairSoon()
	d.logFailure(d.consumeQueue(true, dropNothing))
	return nil
}

// SetView writes the files that differ from v and wakes long-polls. User data
// changes before an allocation and after a release. If a file cannot be
// written, the socket serves v all the same and the Dir keeps trying.
func (d *Dir) SetView(v View) error {
	err := d.files.setView(v)
	if err != nil {
		d.repairSoon()
	}
	return err
}

// AllocationDelay returns how long an allocation must still wait, after ready or a
// release, so that the program notices it exactly once.
func (d *Dir) AllocationDelay() time.Duration { return d.files.allocationDelay() }

// SetReachable says whether allocations can arrive. While they cannot, GET
// /allocation of an unallocated unit answers 503. It starts as true.
func (d *Dir) SetReachable(ok bool) { d.files.setReachable(ok) }

// Close answers waiting long-polls and stops serving. It leaves the directory
// as it is for the next agent. Apply is not called after it returns.
func (d *Dir) Close() (err error) {
	d.closeOnce.Do(func() {
		d.reader.stop()
		d.repairer.stop()
		d.socket.close()
		d.events.unwatch(d)
		d.applyMu.Lock()
		defer d.applyMu.Unlock()
		d.closed = true
		d.files.close()
		err = errors.Join(d.removeUnstamped(), d.root.Close())
	})
	return err
}
