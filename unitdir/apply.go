package unitdir

import (
	"errors"
	"fmt"
	"maps"
	"time"
)

const (
	// heartbeatGap is the longest gap at which a repeated ready counts as one process
	// saying it in a loop, which must not delay allocations for ever.
	heartbeatGap = time.Second
	// retryDelay is the longest pause before a failed step is tried again.
	retryDelay = time.Second
)

// applySignal adds one signal to the owner's state. The caller holds d.applyMu.
func (d *Dir) applySignal(g signal) error {
	was := d.config.Signals()
	if g.name == ready && (!was.Ready || g.at.Sub(was.Said.Ready) > heartbeatGap) {
		// Hold before Apply, which may let an allocation through, and again after
		// it, because a program that used the socket continues only then.
		d.files.holdAllocations(time.Now())
		defer func() {
			d.files.holdAllocations(time.Now())
			if !was.Ready {
				d.setMarker(readyMarker, g.at)
			}
		}()
	}
	return d.apply(was.with(g))
}

// apply hands s to the owner, unless nothing changes. After a failure, readQueue tries again.
func (d *Dir) apply(s Signals) error {
	if !d.applyFailed && s == d.config.Signals() {
		return nil
	}
	if err := d.config.Apply(s); err != nil {
		d.applyFailed = true
		d.reader.runWithin(retryDelay)
		return fmt.Errorf("apply signals: %w", err)
	}
	if d.applyFailed {
		d.applyFailed = false
		d.stampPostponed()
	}
	return nil
}

// Flush applies every signal file that is complete now, such as a shutdown
// written just before an exit.
func (d *Dir) Flush() {
	d.applyMu.Lock()
	defer d.applyMu.Unlock()
	d.logFailure(d.consumeQueue(!d.events.catchUp(), dropNothing))
}

// Reset is for a process that ended, or began, at before. It forgets what was
// said earlier, except shutdown, and keeps what a new process has said since.
func (d *Dir) Reset(before time.Time) error {
	old := func(name string, at time.Time) bool { return name != shutdown && at.Before(before) }
	return d.afterFiles(old, old, func() error {
		s := d.config.Signals().since(before)
		d.setMarker(startedMarker, before)
		if s.Ready {
			d.setMarker(readyMarker, s.Said.Ready)
		}
		return d.apply(s)
	})
}

// ClearActivity forgets an idle or busy that was said before that time. Call it
// before SetView shows the allocation: the program's answer could otherwise be
// dated a clock tick early, and be forgotten too.
func (d *Dir) ClearActivity(before time.Time) error {
	old := func(name string, at time.Time) bool { return isActivity(name) && at.Before(before) }
	return d.afterFiles(dropNothing, old, func() error { return d.apply(d.config.Signals().activitySince(before)) })
}

// Decide applies every signal file that is complete now, and then calls decide while no other signal can be applied.
// decide may replace the owner's signals by [Signals.WithoutIdle]. If it also changes the program's files, the
// program's answer comes after that, whatever the time on its file.
func (d *Dir) Decide(decide func()) error {
	var before time.Time
	forgotten := func(name string, at time.Time) bool { return isActivity(name) && at.Before(before) }
	return d.afterFiles(dropNothing, forgotten, func() error {
		was := d.config.Signals()
		if decide(); was.Activity != d.config.Signals().Activity {
			before = was.Said.Activity.Add(time.Nanosecond)
		}
		return nil
	})
}

// applyRequest applies a signal from the socket.
func (d *Dir) applyRequest(name string, value bool) error {
	g := signal{name: name, value: value}
	old := func(name string, at time.Time) bool { return g.overrides(name) && !at.After(g.at) }
	return d.afterFiles(dropNothing, old, func() error {
		g.at = time.Now()
		return d.applySignal(g)
	})
}

// afterFiles applies the signal files that came first, except those to drop, and then runs change.
// The files that change has overridden cannot take effect later.
func (d *Dir) afterFiles(drop, overridden dropFunc, change func() error) error {
	d.applyMu.Lock()
	defer d.applyMu.Unlock()
	if err := d.consumeQueue(!d.events.catchUp(), drop); err != nil {
		return err
	}
	err := change()
	maps.DeleteFunc(d.writtenAt, overridden)
	if d.backoff > 0 { // a file was unfinished
		d.logFailure(d.consumeQueue(false, overridden))
	}
	return err
}

func (d *Dir) logFailure(err error) {
	if err != nil && !errors.Is(err, ErrClosed) {
		d.log.warn("cannot apply a signal; trying again", "error", err)
	}
}
