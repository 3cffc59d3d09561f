package unit

import (
	"fmt"
	"reflect"

	"github.com/prometheus/client_golang/prometheus"

	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// onSignals is called by the unit's directory for each signal. An error reaches the program, but the signal is not
// rolled back, so a failed checkpoint cannot put a unit that has said it is full back in the set.
func (u *unit) onSignals(s unitdir.Signals) error {
	defer prometheus.NewTimer(u.SignalDuration).ObserveDuration()
	u.mu.Lock()
	defer u.mu.Unlock()
	defer u.changed.Notify()
	drain, wasReady := u.rec.Drain, u.rec.Signals.Ready
	u.rec.Signals = s
	u.rec.ApplyRules()
	err := u.commit()
	// A signal changes the files only by setting off a drain.
	if err != nil || u.behind || u.rec.Drain != drain {
		u.writeFiles(err)
	}
	if s.Ready && !wasReady && !u.rec.Running() {
		u.Containers.Poll() // A quick program says ready before the runtime has been asked about it.
	}
	return err
}

// update makes any other change to the record, and applies it. The unit's loop repeats what fails.
func (u *unit) update(change func(*record.Record)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	change(&u.rec)
	u.rec.ApplyRules()
	u.writeFiles(u.commit())
	u.changed.Notify()
}

// retry repeats a failed update, and reports whether the unit still lags behind its record.
func (u *unit) retry() (behind bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.behind {
		u.writeFiles(u.commit())
	}
	return u.behind
}

// commit writes the record to the datapath, and then to the checkpoint. The caller holds the lock.
func (u *unit) commit() error {
	if !u.active {
		return nil
	}
	if err := u.Datapath.SetUnit(u.rec.Backend()); err != nil {
		return fmt.Errorf("update the datapath: %w", err)
	}
	if reflect.DeepEqual(&u.rec, &u.saved) {
		return nil
	}
	if err := u.checkpoint.Save(string(u.uid), u.rec); err != nil {
		return err
	}
	u.saved = u.rec
	return nil
}

// writeFiles writes the unit's files, unless commit has returned an error. The caller holds the lock.
func (u *unit) writeFiles(err error) {
	if err == nil && u.dir != nil {
		if err = u.dir.SetView(u.rec.View(u.Routes.PublicHost())); err == nil {
			u.noteShown()
		}
	}
	u.warnLocked("UpdateFailed", "", err)
	u.behind = err != nil
}
