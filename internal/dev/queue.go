package dev

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

const (
	// scriptInterval lets the program read one change before a script makes the next.
	scriptInterval = 100 * time.Millisecond
	// startGrace is how long a script waits for a program that does not say
	// ready. A change made before the program watches for it would go unseen.
	startGrace = 2 * time.Second
)

// queue holds the commands that have not run yet.
type queue struct {
	unit     *unit
	scripted bool
	started  time.Time // when the program started; zero if we did not start it

	commands   []command
	lastRun    time.Time
	waitReason unitdir.Reason // why the first allocate waits, as last printed
}

// add parses and queues a command. Mistakes and help are answered at once.
func (q *queue) add(text string) {
	switch c, err := parseCommand(text); {
	case err != nil:
		q.unit.console.printf("%v", err)
	case c.verb == "help":
		q.unit.console.printf("%s", Help)
	default:
		q.commands = append(q.commands, c)
	}
}

// advance runs the commands that can run. It returns when to call it again, or
// zero if only a signal or a new command can help.
func (q *queue) advance() time.Duration {
	for {
		i := q.next()
		if i < 0 {
			return 0
		}
		if wait := q.delay(q.commands[i]); wait > 0 {
			return wait
		}
		c := q.commands[i]
		done, err := q.run(i)
		if err != nil {
			q.unit.console.printf("%s: %v", c.verb, err)
		}
		if done || err != nil {
			q.commands = slices.Delete(q.commands, i, i+1)
			q.lastRun = time.Now()
		}
	}
}

// next returns the index of the command to run next, or -1.
func (q *queue) next() int {
	if len(q.commands) == 0 {
		return -1
	}
	if q.commands[0].verb == "until" && q.scripted && q.unit.view.Allocation != nil && !q.unit.hasBeenBusy() {
		return -1
	}
	why := q.unit.notFree()
	if q.commands[0].verb != "allocate" || why == "" || isFinal(why) {
		q.waitReason = ""
		return 0
	}
	if q.waitReason != why {
		q.waitReason = why
		q.unit.console.printf("allocate waits until the unit is free: %s", explanations[why])
	}
	// A script waits for the program, but not for a release that only it can give.
	if q.scripted && q.unit.view.Allocation == nil {
		return -1
	}
	return slices.IndexFunc(q.commands, func(c command) bool { return c.verb != "allocate" })
}

func isFinal(why unitdir.Reason) bool {
	return why == unitdir.ReasonDraining || why == unitdir.ReasonShutDown
}

func (q *queue) delay(c command) (wait time.Duration) {
	if q.scripted || c.verb == "allocate" {
		wait = q.unit.dir.AllocationDelay()
	}
	if q.scripted {
		wait = max(wait, time.Until(q.lastRun.Add(scriptInterval)))
		if !q.unit.state().Ready {
			wait = max(wait, time.Until(q.started.Add(startGrace)))
		}
	}
	return wait
}

func (q *queue) run(i int) (done bool, err error) {
	u, c := q.unit, q.commands[i]
	switch c.verb {
	case "allocate":
		if why := u.notFree(); isFinal(why) {
			return true, fmt.Errorf("the unit will never be free: %s", explanations[why])
		}
		return u.allocate(c.userData)
	case "join":
		if u.view.Allocation != nil {
			if result, err := u.backfill(api.Backfill{IfAccepting: true}); result == api.BackfillAccepted || err != nil {
				return true, err
			}
		}
		q.commands[i].verb = "allocate"
		return false, nil
	case "backfill":
		return true, u.putUserData(c.backfill)
	case "until":
		if u.view.Allocation == nil || !u.hasBeenBusy() {
			return true, errors.New("no match has said busy")
		}
		u.console.printf("%s has said busy", u.view.Allocation.ID)
		return true, nil
	case "release":
		if i > 0 && u.view.Allocation == nil {
			u.console.printf("withdrew the allocate that was waiting")
			q.commands = slices.Delete(q.commands, i, i+1)[1:]
			return false, nil
		}
		return true, u.release(api.EndReleased)
	case "drain":
		return true, u.drain(c.reason, c.timeout)
	case "label":
		return true, u.label(c.labels)
	default:
		return true, u.reset()
	}
}
