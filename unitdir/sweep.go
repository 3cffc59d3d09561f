package unitdir

import (
	"errors"
	"slices"
	"time"
)

// sweepDelay is the time from a change in a unit's folders to the look at them.
const sweepDelay = 100 * time.Millisecond

// sweep puts back what the program has broken, and deals with the entries of
// signals/ that no close or rename announces.
func (d *Dir) sweep() {
	d.turn.Lock()
	defer d.turn.Unlock()
	if d.closed {
		return
	}
	err := withRoom(d.root, func() error { return makeFolders(d.root) })
	if err == nil {
		err = errors.Join(d.events.watch(d), d.removeStrays(), d.socket.repair(), d.files.repair())
	}
	if err != nil {
		d.log.warn("cannot repair the unit's directory; trying again", "error", err)
		d.sweeper.within(time.Second)
	}
	d.events.catchUp(d)
	d.report(d.consumeMarked(true, nothingObsolete))
}

// removeStrays logs unknown names, and removes them once they are too old to be
// temporary files.
func (d *Dir) removeStrays() error {
	names, err := list(d.root, d.root.signals)
	strays := map[string]time.Time{}
	for _, name := range names {
		path := d.root.signals + "/" + name
		info, statErr := d.root.Lstat(path)
		if statErr != nil || slices.Contains(signalNames, name) {
			continue
		}
		changed := changedAt(info)
		if name[0] != '.' && !changed.Equal(d.strays[name]) {
			d.log.unknownSignal(name)
		}
		if left := strayLife - time.Since(changed); left > 0 {
			strays[name] = changed
			d.sweeper.within(max(left, sweepDelay))
		} else {
			err = errors.Join(err, d.root.RemoveAll(path))
		}
	}
	d.strays = strays
	return err
}
