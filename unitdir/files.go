package unitdir

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"
)

// settleTime keeps an allocation out of the gap between a program's ready and
// its first watch, and lets it read a release before the next allocation.
const settleTime = 100 * time.Millisecond

// files holds what the unit is told, for the JSON files and the socket alike.
type files struct {
	root *tree

	mu          sync.Mutex
	pages       pages
	unreachable bool
	changed     chan struct{} // closed and replaced when either of the above changes
	written     map[string][]byte
	histories   map[string]*history
	settled     time.Time
	closed      bool
}

func openFiles(root *tree, v View) (*files, error) {
	p, err := v.render()
	if err != nil {
		return nil, err
	}
	if err := makePins(root); err != nil {
		return nil, err
	}
	f := &files{root: root, pages: p, changed: make(chan struct{}), written: map[string][]byte{}, histories: map[string]*history{}}
	for _, name := range fileNames {
		f.histories[name] = &history{root: root, name: name}
		current, err := f.histories[name].adopt(p.content[name])
		if err != nil {
			return nil, fmt.Errorf("adopt %s: %w", name, err)
		}
		if current {
			f.written[name] = p.content[name]
		}
	}
	return f, nil
}

func (f *files) show(v View) error {
	p, err := v.render()
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return ErrClosed
	}
	f.pages = p
	defer f.announce()
	return f.write()
}

// repair writes the files that are behind, gone, or swapped for something else.
func (f *files) repair() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, h := range f.histories {
		if info, err := f.root.Lstat(h.public()); err != nil || !info.Mode().IsRegular() {
			delete(f.written, name)
		}
	}
	defer fillReserve(f.root)
	return f.write()
}

func (f *files) write() error {
	// A program that sees an allocation must find that allocation's user data.
	first, second := userDataFile, allocationFile
	if !f.pages.allocated {
		first, second = second, first
	}
	unitErr, err := f.writeFile(unitFile), f.writeFile(first)
	if err == nil {
		err = f.writeFile(second)
	}
	return errors.Join(unitErr, err, f.writeFile(stateFile))
}

func (f *files) writeFile(name string) error {
	content := f.pages.content[name]
	if bytes.Equal(content, f.written[name]) {
		return nil
	}
	if err := f.histories[name].publish(content); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	f.written[name] = content
	return nil
}

func (f *files) announce() {
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *files) setReachable(ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unreachable == ok {
		f.unreachable = !ok
		f.announce()
	}
}

// current returns what the unit is told, and a channel that closes when that changes.
func (f *files) current() (p pages, unreachable bool, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.pages, f.unreachable, f.changed
}

// unsettle holds allocations back for settleTime from t on.
func (f *files) unsettle(t time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settled = t.Add(settleTime)
}

func (f *files) settling() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	wait := time.Until(f.settled)
	// Any version of allocation.json but the first that says null is a release.
	if borns := f.histories[allocationFile].borns; !f.pages.allocated && len(borns) > 1 {
		wait = max(wait, time.Until(time.UnixMicro(borns[len(borns)-1]).Add(settleTime)))
	}
	if wait > settleTime {
		return 0 // the clock was set back
	}
	return max(wait, 0)
}

func (f *files) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
}
