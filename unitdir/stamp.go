package unitdir

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// appliedStamp is the modification time of a consumed file whose signal is durable. It stops a
// restarted agent from replaying the file, needs no space, and vanishes if a late writer changes the file.
var appliedStamp = time.Date(1999, 9, 9, 9, 9, 10, 0, time.UTC)

// stamp records that a consumed file has been dealt with. It does so only in memory while Apply fails,
// so that the next agent finds the signal, and if the file is another user's and we are not root.
func (d *Dir) stamp(f signalFile, info fs.FileInfo) error {
	if !d.applyFailed {
		// Both times are set, because inotify reports a change of only one as a write.
		if err := d.root.Chtimes(d.root.pathOf(f), appliedStamp, appliedStamp); !errors.Is(err, fs.ErrPermission) {
			delete(d.unstamped, f.name)
			return err
		}
	}
	d.unstamped[f.name] = info
	return nil
}

// stampIf stamps a file if it is still the one that was applied. A file that is being
// written again brings its own event, so nothing is left to do if this fails.
func (d *Dir) stampIf(f signalFile, unchanged func(content []byte, now fs.FileInfo) bool) {
	_ = d.readConsumed(f, func(content []byte, now fs.FileInfo, _ bool) error {
		if !unchanged(content, now) {
			return nil
		}
		return d.stamp(f, now)
	})
}

// stampPostponed stamps the files that were read while Apply failed.
func (d *Dir) stampPostponed() {
	for name := range d.unstamped {
		f := signalFile{name: name, consumed: true}
		d.stampIf(f, func(_ []byte, now fs.FileInfo) bool { return d.isStamped(f, now) })
	}
}

func (d *Dir) isStamped(f signalFile, info fs.FileInfo) bool {
	if was, ok := d.unstamped[f.name]; ok && os.SameFile(was, info) {
		return was.ModTime().Equal(info.ModTime()) && was.Size() == info.Size()
	}
	return info.ModTime().Equal(appliedStamp)
}

// removeUnstamped deletes the applied files that the next agent would take for new.
func (d *Dir) removeUnstamped() (err error) {
	for name := range d.unstamped {
		f := signalFile{name: name, consumed: true}
		if info, statErr := d.root.Lstat(d.root.pathOf(f)); statErr == nil && !d.applyFailed && d.isStamped(f, info) {
			err = errors.Join(err, d.root.Remove(d.root.pathOf(f)))
		}
	}
	return err
}
