package unitdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// ErrClosed is returned by a Dir or Watcher that has been closed.
var ErrClosed = errors.New("the unit's directory is closed")

// Config describes one unit's directory.
type Config struct {
	// Root is an existing directory for this unit alone. The program is to see
	// only its folder [Public]. Signal files are read faster on a nodev mount.
	Root string
	// Flat makes Root itself the program's folder, for a program that is trusted.
	Flat bool
	// View is what the files hold at first. A file that holds it already is not touched.
	View View
	// Signals returns the unit's state, which the caller owns: what it last got through Apply.
	Signals func() Signals
	// Apply puts a changed state in force and makes it durable. Calls come one
	// at a time and in order; a repeated signal changes only Signals.Said. After
	// an error a request is answered with 500, but the signal stands: later ones
	// build on it, and Apply is called again until it succeeds. Apply may call
	// SetView, AllocationDelay and SetReachable, and no other method of the Dir.
	Apply func(Signals) error
	// Log takes a bounded number of lines about what the unit does wrong.
	Log *slog.Logger
}

// Dir serves one unit's directory. SetView, AllocationDelay and SetReachable
// never wait for a running Apply; the other methods do.
type Dir struct {
	root    *tree
	canPeek bool
	events  eventSource
	log     *unitLog
	inbox   *inbox
	files   *files
	socket  *socket
	pace    *rate.Limiter
	reader  job
	sweeper job
	life    context.Context
	end     context.CancelFunc
	closing sync.Once

	flooding atomic.Bool // set by the watcher

	// turn is held while signals are read and applied, and guards these fields.
	turn      sync.Mutex
	apply     func(Signals) error
	signals   func() Signals
	unapplied bool                 // the last call of Apply failed
	taken     map[string]time.Time // when each spent file was said, until something overrules it
	unstamped map[string]fs.FileInfo
	strays    map[string]time.Time
	backoff   time.Duration
	closed    bool
}

// Open makes or adopts a unit's directory, writes the files, applies the signal
// files that are waiting, and serves the socket. It may call Apply before it
// returns. If the program has left no room for a file, Open logs that and keeps trying.
func (w *Watcher) Open(c Config) (*Dir, error) {
	path, err := filepath.Abs(c.Root)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, fmt.Errorf("open unit directory: %w", err)
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, fmt.Errorf("open unit directory: %w", err)
	}
	if c.Log == nil {
		c.Log = w.log
	}
	d := &Dir{
		root: newTree(root, c.Flat), canPeek: barsDevices(path), events: w.events, log: newUnitLog(c.Log), pace: rate.NewLimiter(pacePerSecond, paceBurst),
		apply: c.Apply, signals: c.Signals,
		taken: map[string]time.Time{}, unstamped: map[string]fs.FileInfo{},
	}
	d.life, d.end = context.WithCancel(context.Background())
	d.reader.run, d.sweeper.run = d.intake, d.sweep
	d.inbox = &inbox{wake: d.reader.within, disturbed: func() { d.sweeper.within(sweepDelay) }}
	d.socket = newSocket(d)

	d.turn.Lock()
	err = d.open(c.View)
	d.closed = err != nil
	d.turn.Unlock()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open unit directory %s: %w", c.Root, err), d.Close())
	}
	return d, nil
}

func (d *Dir) open(v View) (err error) {
	if err := withRoom(d.root, func() error { return makeFolders(d.root) }); err != nil {
		return err
	}
	if err := d.events.watch(d); err != nil {
		return err
	}
	if d.files, err = openFiles(d.root, v); err != nil {
		return err
	}
	d.files.unsettle(d.signals().Said.Ready)
	// A directory that was in use is served whatever its program did to it.
	fresh := len(d.files.histories[stateFile].borns) == 0
	if err := errors.Join(d.socket.listen(), d.files.repair()); err != nil && fresh {
		return err
	}
	d.sweeper.within(sweepDelay)
	d.report(d.consumeMarked(true, nothingObsolete))
	return nil
}

// SetView writes the files that differ from v and wakes long-polls. User data
// changes before an allocation and after a release. If a file cannot be
// written, the socket serves v all the same and the Dir keeps trying.
func (d *Dir) SetView(v View) error {
	err := d.files.show(v)
	if err != nil {
		d.inbox.disturbed()
	}
	return err
}

// AllocationDelay is how long an allocation must still wait, after ready or a release,
// for the program to notice it exactly once.
func (d *Dir) AllocationDelay() time.Duration { return d.files.settling() }

// SetReachable says whether allocations can arrive. While they cannot, GET
// /allocation of an unallocated unit answers 503. It starts as true.
func (d *Dir) SetReachable(ok bool) { d.files.setReachable(ok) }

// Close answers waiting long-polls and stops serving. It leaves the directory
// as it is for a successor. Apply is not called after it returns.
func (d *Dir) Close() (err error) {
	d.closing.Do(func() {
		d.end()
		d.reader.stop()
		d.sweeper.stop()
		d.socket.close()
		d.events.forget(d)
		d.turn.Lock()
		defer d.turn.Unlock()
		d.closed = true
		if d.files != nil {
			d.files.close()
		}
		err = errors.Join(d.removeUnstamped(), d.root.Close())
	})
	return err
}
