package unitdir

import (
	"slices"
	"sync"
	"time"
)

// mark says that a signal's file is to be read.
type mark struct {
	name   string
	spent  bool // the file is in spent/, not in signals/
	closed bool // its writer was seen to finish
}

func (m mark) sameFile(o mark) bool { return m.name == o.name && m.spent == o.spent }

// inbox turns a unit's file events into marks, oldest first. It holds two for
// each signal at most, however many events come, and never blocks.
type inbox struct {
	wake      func(after time.Duration) // has the marks read
	disturbed func()                    // has the folders looked over soon

	mu       sync.Mutex
	marks    []mark
	lost     bool
	unclosed []string // signals whose file was created and has not been closed
}

func (in *inbox) written(m mark) {
	if !slices.Contains(signalNames, m.name) {
		in.disturbed()
		return
	}
	in.mu.Lock()
	in.marks = append(slices.DeleteFunc(in.marks, m.sameFile), m)
	if !m.spent {
		in.unclosed = slices.DeleteFunc(in.unclosed, func(name string) bool { return name == m.name })
	}
	in.mu.Unlock()
	in.wake(0)
}

// created notes a new entry. Nearly always its close follows, and spares a sweep.
func (in *inbox) created(name string) {
	if !slices.Contains(signalNames, name) {
		in.disturbed()
		return
	}
	in.mu.Lock()
	if !slices.Contains(in.unclosed, name) {
		in.unclosed = append(in.unclosed, name)
	}
	in.mu.Unlock()
	in.wake(sweepDelay)
}

// movedAway makes a mark follow its file to spent/. Left behind, it would vouch
// for the next file of that name, which may be half written.
func (in *inbox) movedAway(name string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !slices.ContainsFunc(in.marks, mark{name: name}.sameFile) {
		return
	}
	in.marks = slices.DeleteFunc(in.marks, mark{name: name, spent: true}.sameFile)
	in.marks[slices.IndexFunc(in.marks, mark{name: name}.sameFile)].spent = true
}

func (in *inbox) overflowed() {
	in.mu.Lock()
	in.lost = true
	in.mu.Unlock()
	in.wake(0)
	in.disturbed()
}

func (in *inbox) size() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.marks)
}

// take empties the inbox, and reports whether events were lost.
func (in *inbox) take() (marks []mark, lost bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.unclosed) > 0 {
		in.disturbed() // it may be a link, a FIFO or a folder, which no close announces
	}
	marks, lost = in.marks, in.lost
	in.marks, in.lost, in.unclosed = nil, false, in.unclosed[:0]
	return marks, lost
}

// putBack returns marks that could not be dealt with, ahead of newer ones.
func (in *inbox) putBack(marks []mark) {
	in.mu.Lock()
	defer in.mu.Unlock()
	marks = slices.DeleteFunc(marks, func(m mark) bool { return slices.ContainsFunc(in.marks, m.sameFile) })
	in.marks = append(marks, in.marks...)
}
