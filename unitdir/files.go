package unitdir

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

// allocationHold keeps an allocation out of the gap between a program's ready and
// its first watch, and lets the program read a release before the next allocation.
const allocationHold = 100 * time.Millisecond

// files writes the JSON files and ports/, and holds their content for the socket.
type files struct {
	root *tree

	mu           sync.Mutex
	view         renderedView
	unreachable  bool
	changed      chan struct{}       // closed and replaced when either of the above changes
	histories    map[string]*history // by file name
	ports        map[string]*history // by the name in ports/
	portsWritten bool                // ports/ was made to match the view
	heldUntil    time.Time
	closed       bool
}

func newFiles(root *tree) *files {
	return &files{root: root, changed: make(chan struct{}), histories: map[string]*history{}, ports: map[string]*history{}}
}

// load takes over the files of an earlier agent, if there was one. It writes none of them.
func (f *files) load(v View) (err error) {
	if f.view, err = v.render(f.view); err != nil {
		return err
	}
	for _, name := range fileNames {
		f.histories[name] = &history{root: f.root, name: name, public: f.root.public + "/" + name, recent: recentVersions}
		if err := f.histories[name].load(f.view.content[name]); err != nil {
			return fmt.Errorf("take over %s: %w", name, err)
		}
	}
	if err := f.loadPorts(); err != nil {
		return fmt.Errorf("take over %s: %w", portsName, err)
	}
	return f.root.makeMarkers()
}

func (f *files) setView(v View) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return ErrClosed
	}
	rendered, err := v.render(f.view)
	if err != nil {
		return err
	}
	// repair sees to what the program does to ports/.
	f.portsWritten = f.portsWritten && maps.EqualFunc(f.view.ports, rendered.ports, bytes.Equal)
	f.view = rendered
	defer f.notify()
	return f.writeAll()
}

// repair writes the files that are out of date, gone, or swapped for something else.
func (f *files) repair() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, h := range f.histories {
		h.check()
	}
	f.portsWritten = false
	defer f.root.fillReserve()
	return f.writeAll()
}

func (f *files) writeAll() error {
	write := func(name string) error {
		if err := f.histories[name].publish(f.view.content[name]); err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
		return nil
	}
	// A program that sees an allocation must find that allocation's user data.
	first, second := userDataFile, allocationFile
	if !f.view.allocated {
		first, second = second, first
	}
	// A program that sees a port in unit.json must find it in ports/ too.
	var portsErr error
	if !f.portsWritten {
		portsErr = f.writePorts()
		f.portsWritten = portsErr == nil
	}
	unitErr, err := write(unitFile), write(first)
	if err == nil {
		err = write(second)
	}
	return errors.Join(portsErr, unitErr, err, write(stateFile))
}

func (f *files) notify() {
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *files) setReachable(ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unreachable == ok {
		f.unreachable = !ok
		f.notify()
	}
}

// current returns what the socket serves, and a channel that closes when that changes.
func (f *files) current() (view renderedView, unreachable bool, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.view, f.unreachable, f.changed
}

func (f *files) holdAllocations(from time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.heldUntil = from.Add(allocationHold)
}

func (f *files) allocationDelay() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	wait := time.Until(f.heldUntil)
	// If allocation.json says null and is not in its first version, the newest version is a release.
	if h := f.histories[allocationFile]; !f.view.allocated && len(h.versions) > 1 {
		wait = max(wait, time.Until(h.newest().Add(allocationHold)))
	}
	if wait > allocationHold {
		return 0 // the clock was set back
	}
	return max(wait, 0)
}

func (f *files) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
}
