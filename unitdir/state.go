package unitdir

import (
	"fmt"
	"maps"
	"time"
)

// heartbeat is the longest gap at which a repeated ready is taken for the same
// process saying it in a loop, which must not put off allocations for ever.
const heartbeat = time.Second

// retryDelay is the longest pause before a failed step is tried again.
const retryDelay = time.Second

// Flush applies every signal file that is complete now, such as a shutdown
// written just before an exit.
func (d *Dir) Flush() {
	d.turn.Lock()
	defer d.turn.Unlock()
	d.report(d.flush(nothingObsolete))
}

// Reset is for a process that ended, or began, at before. It forgets what was
// said earlier, except shutdown, and keeps what a new process has said since.
func (d *Dir) Reset(before time.Time) error {
	old := func(name string, at time.Time) bool { return name != shutdown && at.Before(before) }
	return d.change(old, old, func() error {
		d.pin(startPin, before)
		if said := d.signals().Said.Ready; d.signals().Ready && !said.Before(before) {
			d.pin(readyPin, said)
		}
		return d.adopt(d.signals().since(before))
	})
}

// ClearActivity forgets an idle or busy that was said before that time. Call it
// before Show tells of the allocation: the program's answer could otherwise be
// dated a clock tick early, and be forgotten too.
func (d *Dir) ClearActivity(before time.Time) error {
	old := func(name string, at time.Time) bool { return isActivity(name) && at.Before(before) }
	return d.change(nothingObsolete, old, func() error { return d.adopt(d.signals().activitySince(before)) })
}

// post applies a signal from the socket.
func (d *Dir) post(name string, value bool) error {
	g := signal{name: name, value: value}
	old := func(name string, at time.Time) bool { return g.overrules(name) && !at.After(g.at) }
	return d.change(nothingObsolete, old, func() error {
		g.at = time.Now()
		return d.say(g)
	})
}

// change runs step after the signal files that came first, less those to skip.
// Files that step has overruled cannot take effect afterwards.
func (d *Dir) change(skip, overruled obsolete, step func() error) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	if err := d.flush(skip); err != nil {
		return err
	}
	err := step()
	maps.DeleteFunc(d.taken, overruled)
	if unfinished := d.backoff > 0; unfinished {
		d.report(d.consumeMarked(false, overruled))
	}
	return err
}

func (d *Dir) say(g signal) error {
	was := d.signals()
	if g.name == ready && (!was.Ready || g.at.Sub(was.Said.Ready) > heartbeat) {
		// Once for an allocation that Apply lets through, and once more because a
		// program that used the socket goes on only when Apply is done.
		d.files.unsettle(time.Now())
		defer func() {
			d.files.unsettle(time.Now())
			if !was.Ready {
				d.pin(readyPin, g.at)
			}
		}()
	}
	return d.adopt(was.with(g))
}

// adopt makes s the unit's state and applies it. If that fails, the reader tries again.
func (d *Dir) adopt(s Signals) error {
	if s == d.signals() && !d.unapplied {
		return nil
	}
	if err := d.apply(s); err != nil {
		d.unapplied = true
		d.reader.within(retryDelay)
		return fmt.Errorf("apply signals: %w", err)
	}
	if d.unapplied {
		d.unapplied = false
		d.stampPostponed()
	}
	return nil
}

// pin keeps the versions of the files that the program saw at t.
func (d *Dir) pin(pin string, t time.Time) {
	if err := d.root.Chtimes(d.root.versions+pin, t, t); err != nil {
		d.log.warn("cannot pin the files that the program watches", "error", err)
	}
}
