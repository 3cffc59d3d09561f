package unitdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"
)

// appliedStamp is the modification time of a spent file whose signal is
// durable. It stops a restarted agent from replaying the file, takes no space,
// and is wiped by the kernel if a late writer changes the file.
var appliedStamp = time.Date(1999, 9, 9, 9, 9, 10, 0, time.UTC)

// stamp records that a spent file has been dealt with. While Apply fails it does so
// in memory alone, so that a successor finds the signal.
func (d *Dir) stamp(m mark, info fs.FileInfo) error {
	if d.unapplied {
		d.unstamped[m.name] = info
		return nil
	}
	delete(d.unstamped, m.name)
	// Both times are set, because inotify reports the one alone as a write.
	err := d.root.Chtimes(d.root.file(m), appliedStamp, appliedStamp)
	if errors.Is(err, fs.ErrPermission) {
		// We are not root, and the program is another user.
		d.unstamped[m.name] = info
		return nil
	}
	return err
}

// stampPostponed stamps the files that were read while Apply failed.
func (d *Dir) stampPostponed() {
	for _, name := range slices.Collect(maps.Keys(d.unstamped)) {
		m := mark{name: name, spent: true}
		// A file that is being written again brings its own event.
		_ = d.readSpent(m, func(_ []byte, now fs.FileInfo, _ bool) error {
			if !d.isApplied(m, now) {
				return nil
			}
			return d.stamp(m, now)
		})
	}
}

func (d *Dir) isApplied(m mark, info fs.FileInfo) bool {
	if was, ok := d.unstamped[m.name]; ok && os.SameFile(was, info) {
		return was.ModTime().Equal(info.ModTime()) && was.Size() == info.Size()
	}
	return info.ModTime().Equal(appliedStamp)
}

// removeUnstamped deletes the applied files that a successor would take for new.
func (d *Dir) removeUnstamped() (err error) {
	if d.unapplied {
		return nil
	}
	for name := range d.unstamped {
		m := mark{name: name, spent: true}
		if info, statErr := d.root.Lstat(d.root.file(m)); statErr == nil && d.isApplied(m, info) {
			err = errors.Join(err, d.root.Remove(d.root.file(m)))
		}
	}
	return err
}
