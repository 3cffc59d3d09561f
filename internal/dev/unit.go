package dev

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/internal/suggest"
	"zaroz.dev/zaroz/unitdir"
)

// unit is the platform's side of the one local unit. Its methods are for the
// main loop alone, except for apply and state.
type unit struct {
	console    *console
	watcher    *unitdir.Watcher
	path       string
	needsReady bool
	userData   json.RawMessage // shown unless an allocation brings its own
	rules      matchRules
	changed    notify.Notifier // wakes the main loop after a signal

	dir        *unitdir.Dir
	generation int64
	timedOut   <-chan time.Time // set by a drain with a timeout

	mu      sync.Mutex
	signals unitdir.Signals
	match   match
	view    unitdir.View // written by the main loop alone
}

func newUnit(o Options, c *console) (*unit, error) {
	readiness, choices := strings.ToLower(strings.TrimSpace(o.Readiness)), []string{"signal", "pod"}
	if !slices.Contains(choices, readiness) {
		return nil, fmt.Errorf("--readiness: %w", suggest.Unknown("readiness", o.Readiness, choices))
	}
	userData, err := parseUserData(o.UserData)
	if err != nil {
		return nil, fmt.Errorf("--user-data: %w", err)
	}
	labels, err := parseLabels(strings.Join(o.Labels, " "))
	if err != nil {
		return nil, fmt.Errorf("--label: %w", err)
	}
	rules, err := parseMatchRules(o)
	if err != nil {
		return nil, err
	}
	return &unit{
		console: c, rules: rules, needsReady: readiness == "signal", userData: userData, changed: notify.New(),
		view: unitdir.View{Unit: unitdir.Unit{Key: "dev", Origin: "pod", Labels: labels.applyTo(nil)}},
	}, nil
}

// open serves the directory as that of a fresh unit.
func (u *unit) open() error {
	u.signals, u.view = unitdir.Signals{}, unitdir.View{Unit: u.view.Unit, UserData: u.userData}
	u.timedOut = nil
	u.console.printf("ZAROZ_DIR=%s", u.path)
	u.printEvent("started")
	began := time.Now()
	dir, err := u.watcher.Open(unitdir.Config{Root: u.path, Flat: true, View: u.view, Signals: u.state, Apply: u.apply, Log: slog.New(u.console)})
	if err != nil {
		return err
	}
	u.dir = dir
	return dir.Reset(began)
}

func (u *unit) apply(s unitdir.Signals) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	name := signalName(u.signals, s)
	if u.signals = s; name != "" {
		u.printEvent("signal " + name)
	}
	if s.Activity == unitdir.Busy {
		u.match.busy, u.match.awaitedSince = true, time.Time{}
	}
	u.changed.Notify()
	return nil
}

// printEvent prints an event and whether the unit is now in the set.
func (u *unit) printEvent(event string) {
	if why := u.signals.OutOfSet(u.view, u.needsReady); why != "" {
		u.console.printf("%s; out of the set: %s", event, explanations[why])
	} else {
		u.console.printf("%s; in the set", event)
	}
}

func (u *unit) state() unitdir.Signals {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.signals
}

func (u *unit) notFree() unitdir.Reason { return u.state().NotFree(u.view, u.needsReady) }

// updateLocked changes the program's files. The caller holds u.mu, so that the
// event is printed before the signals that answer it.
func (u *unit) updateLocked(event string, edit func(*unitdir.View)) error {
	edit(&u.view)
	u.printEvent(event)
	return u.dir.SetView(u.view)
}

func (u *unit) update(event string, edit func(*unitdir.View)) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.updateLocked(event, edit)
}

// allocate reports whether the unit was still free, and so has been allocated.
func (u *unit) allocate(userData json.RawMessage) (bool, error) {
	now := time.Now()
	if u.dir.Flush(); u.notFree() != "" {
		return false, nil
	}
	if err := u.dir.ClearActivity(now); err != nil {
		return false, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.signals.NotFree(u.view, u.needsReady) != "" {
		return false, nil
	}
	u.generation++
	u.match = match{revision: 1, awaitedSince: now}
	id := fmt.Sprintf("dev-%d", u.generation)
	return true, u.updateLocked("allocated as "+id, func(v *unitdir.View) {
		v.Allocation = &unitdir.Allocation{ID: id, AllocatedAt: now.Truncate(time.Second), Generation: u.generation}
		if userData != nil {
			v.UserData = userData
		}
	})
}

func (u *unit) release(reason api.EndReason) error {
	if u.view.Allocation == nil {
		return errors.New("the unit is not allocated")
	}
	return u.update(u.view.Allocation.ID+" ended: "+string(reason), func(v *unitdir.View) { v.Allocation, v.UserData = nil, u.userData })
}

func (u *unit) drain(reason string, timeout time.Duration) error {
	if u.view.Drain != "" {
		return fmt.Errorf("the unit is draining already, and the first reason (%s) stands", u.view.Drain)
	}
	var deadline time.Time
	if timeout > 0 {
		deadline, u.timedOut = time.Now().Add(timeout), time.After(timeout)
	}
	return u.update("drain "+reason, func(v *unitdir.View) { v.Drain, v.Deadline = reason, deadline })
}

func (u *unit) label(edits labelEdits) error {
	labels := edits.applyTo(u.view.Unit.Labels)
	text, _ := json.Marshal(labels) // strings always encode
	return u.update("labels "+string(text), func(v *unitdir.View) { v.Unit.Labels = labels })
}

func (u *unit) reset() error {
	u.dir.Flush()
	if err := u.dir.Close(); err != nil {
		return err
	}
	return u.open()
}
