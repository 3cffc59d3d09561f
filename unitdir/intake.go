package unitdir

import (
	"errors"
	"io/fs"
	"slices"
	"time"
)

// obsolete tells the signal files that are to be dropped unread.
type obsolete func(name string, at time.Time) bool

func nothingObsolete(string, time.Time) bool { return false }

// intake reads the files that the watcher has marked.
func (d *Dir) intake() {
	if d.flooding.Load() {
		time.Sleep(floodRound)
	}
	if d.pace.WaitN(d.life, max(1, d.inbox.size())) != nil {
		return
	}
	d.turn.Lock()
	defer d.turn.Unlock()
	d.events.catchUp(d)
	d.report(d.consumeMarked(false, nothingObsolete))
	if !d.closed {
		d.report(d.adopt(d.signals()))
	}
}

// flush reads every signal file that is complete. The caller holds d.turn.
func (d *Dir) flush(drop obsolete) error {
	return d.consumeMarked(!d.events.catchUp(d), drop)
}

func (d *Dir) report(err error) {
	if err != nil && !errors.Is(err, ErrClosed) {
		d.log.warn("cannot apply a signal; trying again", "error", err)
	}
}

// consumeMarked applies the marked files in order, after a look for unmarked
// ones if scan is set. What cannot be read yet is tried again later.
func (d *Dir) consumeMarked(scan bool, drop obsolete) error {
	if d.closed {
		return ErrClosed
	}
	marks, lost := d.inbox.take()
	if scan || lost {
		marks = d.scan(marks, lost)
	}
	var later []mark
	var failure error
	for _, m := range marks {
		// After a failure the rest waits too, or it would overtake.
		if failure == nil {
			later = slices.DeleteFunc(later, func(o mark) bool { return o.name == m.name })
			err := d.consume(&m, drop)
			if err == nil {
				continue
			} else if !errors.Is(err, errUnfinished) {
				failure = err
			}
		}
		later = append(later, m)
	}
	if len(later) == 0 {
		d.backoff = 0
		return nil
	}
	// A writer's close is announced just before the file is free, so waiting
	// for another event would not do.
	d.inbox.putBack(later)
	d.backoff = min(max(2*d.backoff, 100*time.Microsecond), retryDelay)
	d.reader.within(d.backoff)
	return failure
}

// scan adds the files that no event has announced, in the order of their age.
// If events were lost, age also beats the order of the marks.
func (d *Dir) scan(marks []mark, lost bool) []mark {
	announced := len(marks)
	if lost {
		announced = 0
	}
	times := map[string]time.Time{}
	for _, spent := range []bool{true, false} {
		for _, name := range signalNames {
			m := mark{name: name, spent: spent}
			info, err := d.root.Lstat(d.root.file(m))
			if err != nil || spent && d.isApplied(m, info) {
				continue
			}
			times[d.root.file(m)] = saidAt(m, info)
			if !slices.ContainsFunc(marks, m.sameFile) {
				marks = append(marks, m)
			}
		}
	}
	slices.SortStableFunc(marks[announced:], func(a, b mark) int { return times[d.root.file(a)].Compare(times[d.root.file(b)]) })
	return marks
}

// saidAt dates a signal file.
func saidAt(m mark, info fs.FileInfo) time.Time {
	at := changedAt(info)
	if m.spent {
		at = info.ModTime() // the move to spent/ counts as a change
	}
	if now := time.Now(); at.After(now) {
		return now
	}
	return at
}
