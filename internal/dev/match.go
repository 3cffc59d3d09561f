package dev

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/internal/suggest"
	"zaroz.dev/zaroz/unitdir"
)

// matchRules say when a match ends by itself.
type matchRules struct {
	release                    bool
	idleTimeout, noShowTimeout time.Duration
}

func parseMatchRules(o Options) (matchRules, error) {
	action, choices := strings.ToLower(strings.TrimSpace(o.IdleAction)), []string{string(api.IdleNone), string(api.IdleRelease)}
	if action != "" && !slices.Contains(choices, action) {
		return matchRules{}, fmt.Errorf("--idle-action: %w", suggest.Unknown("action", o.IdleAction, choices))
	}
	if o.IdleTimeout < 0 || o.NoShowTimeout < 0 {
		return matchRules{}, errors.New("--idle-timeout and --no-show-timeout cannot be negative")
	}
	return matchRules{action == string(api.IdleRelease), o.IdleTimeout, o.NoShowTimeout}, nil
}

// match is what is known of the unit's allocation, beyond its files.
type match struct {
	revision int64
	// awaitedSince is zero once the program has said busy.
	awaitedSince time.Time
	busy         bool
}

// parseBackfill reads the conditions, which are written as in the HTTPS API, and then the user data.
func parseBackfill(text string) (b api.Backfill, err error) {
	for {
		word := text[:strings.IndexFunc(text+" ", func(r rune) bool { return unicode.IsSpace(r) || r == '{' || r == '[' })]
		name, value, _ := strings.Cut(strings.ToLower(word), "=")
		switch {
		case name == "if" && value == "accepting":
			b.IfAccepting = true
		case name == "if":
			return b, errors.New("the condition is written if=accepting")
		case name == "revision":
			if b.Revision, err = strconv.ParseInt(value, 10, 64); err != nil || b.Revision < 1 {
				return b, errors.New("the revision is written as in revision=1")
			}
		default:
			data, err := parseUserData(text)
			if b.Text = string(data); err == nil && data == nil {
				err = errors.New("give the new user data, as JSON or @FILE")
			}
			return b, err
		}
		text = strings.TrimSpace(text[len(word):])
	}
}

// backfill gives the match a new roster, or without user data only joins it.
func (u *unit) backfill(b api.Backfill) (result api.BackfillResult, err error) {
	if u.view.Allocation == nil {
		return "", errors.New("the unit is not allocated")
	}
	failed := u.dir.Decide(func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		var repeat bool
		result, repeat = b.Judge(b.Text, string(u.view.UserData), u.match.revision, u.signals.OutOfSet(u.view, u.needsReady) == "")
		if repeat {
			u.printEvent(fmt.Sprintf("revision %d has that roster already", u.match.revision))
		}
		if result != api.BackfillAccepted || repeat {
			return
		}
		if u.signals.Activity == unitdir.Idle {
			u.signals, u.match.awaitedSince = u.signals.WithoutIdle(), time.Now()
		}
		if b.Text == "" {
			u.printEvent(fmt.Sprintf("joined %s, whose roster has revision %d", u.view.Allocation.ID, u.match.revision))
			return
		}
		u.match.revision++
		err = u.updateLocked(fmt.Sprintf("new roster, revision %d", u.match.revision), func(v *unitdir.View) { v.UserData = json.RawMessage(b.Text) })
	})
	return result, errors.Join(failed, err)
}

// putUserData is backfill with a refusal as an error.
func (u *unit) putUserData(b api.Backfill) error {
	switch result, err := u.backfill(b); result {
	case api.BackfillFull:
		return errors.New("refused as full: the unit takes no new players")
	case api.BackfillConflict:
		return fmt.Errorf("refused as a conflict: the roster is at revision %d", u.match.revision)
	default:
		return err
	}
}

// matchDue returns the reason for which the match ends now, or else when to ask again.
func (u *unit) matchDue() (reason api.EndReason, wait time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.view.Allocation == nil {
		return "", 0
	}
	if since := u.match.awaitedSince; u.rules.noShowTimeout > 0 && !since.IsZero() {
		if wait = time.Until(since.Add(u.rules.noShowTimeout)); wait <= 0 {
			return api.EndNoShow, 0
		}
	}
	if u.rules.release && u.signals.Activity == unitdir.Idle {
		left := time.Until(u.signals.ActivitySince.Add(u.rules.idleTimeout))
		if left <= 0 {
			return api.EndReleased, 0
		}
		wait = notify.Soonest(wait, left)
	}
	return "", wait
}

// matchWait returns how soon checkMatch is due, or zero.
func (u *unit) matchWait() time.Duration {
	reason, wait := u.matchDue()
	if reason != "" {
		return time.Nanosecond
	}
	return wait
}

// checkMatch ends the match if that is due.
func (u *unit) checkMatch() {
	if reason, _ := u.matchDue(); reason == "" {
		return
	}
	u.dir.Flush() // The program may have said busy a moment ago.
	reason, _ := u.matchDue()
	if reason == "" {
		return
	}
	err := u.release(reason)
	if err == nil && reason == api.EndNoShow && !u.rules.release && u.view.Drain == "" {
		err = u.drain(string(api.DrainReplace), shutdownGrace)
	}
	if err != nil {
		u.console.printf("%v", err)
	}
}

// hasBeenBusy reports whether the program has said busy since it was allocated.
func (u *unit) hasBeenBusy() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.match.busy
}

// printEnd says how a match that is still allocated ends with its program.
func (u *unit) printEnd(code int, sigterm bool) {
	end := api.End{Reason: api.EndExited, ExitCode: new(int32(code))}
	switch {
	case u.view.Allocation == nil:
		return
	case code != 0 && !sigterm:
		end.Reason = api.EndFailed
	case u.view.Drain != "":
		end.Reason = api.EndDrained
	}
	u.console.printf("%s ended: %s", u.view.Allocation.ID, end)
}
