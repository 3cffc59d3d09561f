package unitdir

import (
	"errors"
	"io/fs"
	"slices"
	"time"
)

// repairDelay is the time from a change in a unit's folders to the repair.
const repairDelay = 100 * time.Millisecond

func (d *Dir) repairSoon() { d.repairer.runWithin(repairDelay) }

// repair puts back what the program has broken, and deals with the entries of
// signals/ that no close or rename announces.
func (d *Dir) repair() {
	d.applyMu.Lock()
	defer d.applyMu.Unlock()
	if d.closed {
		return
	}
	err := d.watchFolders()
	if err == nil {
		err = errors.Join(d.removeUnknown(), d.socket.repair(), d.files.repair())
	}
	if err != nil {
		d.log.warn("cannot repair the unit's directory; trying again", "error", err)
		d.repairer.runWithin(retryDelay)
	}
	d.events.catchUp()
	d.logFailure(d.consumeQueue(true, dropNothing))
}

func (d *Dir) watchFolders() error {
	if err := d.root.withRoom(d.root.makeFolders); err != nil {
		return err
	}
	return d.events.watch(d)
}

// removeUnknown logs each unknown name in signals/ once, however often its file is written,
// and removes the file when it is too old to be a temporary one.
func (d *Dir) removeUnknown() error {
	names, err := d.root.list(d.root.signals)
	unknown := map[string]bool{}
	for _, name := range names {
		path := d.root.signals + "/" + name
		info, statErr := d.root.Lstat(path)
		if statErr != nil || slices.Contains(signalNames, name) {
			continue
		}
		if name[0] != '.' && !d.unknown[name] {
			d.log.unknownSignal(name)
		}
		if left := tempFileLifetime - time.Since(changedAt(info)); left > 0 {
			unknown[name] = true
			d.repairer.runWithin(max(left, repairDelay))
		} else {
			err = errors.Join(err, d.root.RemoveAll(path))
		}
	}
	d.unknown = unknown
	return err
}

// scan appends the signal files that no event has announced, oldest first.
// If events were lost, it sorts the announced ones by age too.
func (d *Dir) scan(files []signalFile, eventsLost bool) []signalFile {
	ordered := len(files)
	if eventsLost {
		ordered = 0
	}
	times := map[string]time.Time{}
	for _, consumed := range []bool{true, false} {
		for _, name := range signalNames {
			f := signalFile{name: name, consumed: consumed}
			info, err := d.root.Lstat(d.root.pathOf(f))
			if err != nil || consumed && d.isStamped(f, info) {
				continue
			}
			times[d.root.pathOf(f)] = writeTime(f, info)
			if !slices.ContainsFunc(files, f.samePath) {
				files = append(files, f)
			}
		}
	}
	slices.SortStableFunc(files[ordered:], func(a, b signalFile) int { return times[d.root.pathOf(a)].Compare(times[d.root.pathOf(b)]) })
	return files
}

// writeTime returns when a signal file was written. That is never in the future.
func writeTime(f signalFile, info fs.FileInfo) time.Time {
	at := changedAt(info)
	if f.consumed {
		at = info.ModTime() // the move to spent/ has updated the change time
	}
	if now := time.Now(); at.After(now) {
		return now
	}
	return at
}
