package unitdir

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unicode"
)

// A signal file is moved to spent/ and read there, never unlinked: the program
// may be opening it again at that very moment, and its newer value would land
// in a dead inode.

// emptyDelay is how long an empty accepting file must stay empty to mean true,
// unless its writer is known to have finished.
const emptyDelay = 250 * time.Millisecond

var (
	errUnfinished = errors.New("the file is still being written")
	errIrregular  = errors.New("it is not a regular file")
)

// consume applies one marked file, and updates m if it moves the file.
func (d *Dir) consume(m *mark, drop obsolete) error {
	if !m.spent {
		d.preview(*m, drop)
		if taken, err := d.take(*m); !taken {
			return err
		}
		m.spent = true
	}
	info, err := d.root.Lstat(d.root.file(*m))
	if err != nil {
		return ignoreMissing(err)
	}
	if refused, err := d.refuse(*m, info); refused {
		return err
	}
	// An applied file is read again only on a late event for the same file,
	// which may put it behind its rival: idle behind busy, or the reverse.
	at, current := d.taken[m.name]
	if d.isApplied(*m, info) && !current {
		return nil
	}
	if written := saidAt(*m, info); written.After(at) {
		at = written
	}
	if drop(m.name, at) {
		delete(d.taken, m.name)
		return d.stamp(*m, info)
	}

	var content []byte
	err = d.readSpent(*m, func(c []byte, now fs.FileInfo, alone bool) error {
		content, info = c, now
		if m.name == accepting && len(c) == 0 && (!alone || !m.closed) && time.Since(now.ModTime()).Abs() < emptyDelay {
			return errUnfinished
		}
		return nil
	})
	if errors.Is(err, fs.ErrPermission) {
		d.log.warn("ignored a signal file", "signal", m.name, "error", err)
		return d.root.Remove(d.root.file(*m))
	} else if err != nil {
		return err
	}
	if value, err := parseValue(m.name, content); err != nil {
		d.log.warn("ignored a signal file", "signal", m.name, "error", err)
	} else {
		d.report(d.say(signal{m.name, value, at}))
	}
	d.taken[m.name] = at

	// The stamp must not cover a value that was written during Apply. Such a
	// write brings its own event, so nothing is left to do if this fails.
	_ = d.readSpent(*m, func(c []byte, now fs.FileInfo, _ bool) error {
		if d.isApplied(*m, now) || !bytes.Equal(c, content) || !now.ModTime().Equal(info.ModTime()) {
			return nil
		}
		return d.stamp(*m, info)
	})
	return nil
}

// preview applies a file where it lies if its meaning is beyond doubt, which
// halves the time to Apply. The safe reading in spent/ follows all the same, and
// nearly always finds nothing new.
func (d *Dir) preview(m mark, drop obsolete) {
	if !m.closed || !d.canPeek {
		return
	}
	content, at, ok := peek(filepath.Join(d.root.Name(), d.root.file(m)))
	// A writer that is back for more has emptied the file, which must not read as true.
	if !ok || drop(m.name, at) || m.name == accepting && !bytes.ContainsFunc(content, isAlphanumeric) {
		return
	}
	if value, err := parseValue(m.name, content); err == nil {
		d.report(d.say(signal{m.name, value, at}))
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// take moves a file to spent/, and reports whether to look for it there.
func (d *Dir) take(m mark) (bool, error) {
	spent := d.root.file(mark{name: m.name, spent: true})
	info, err := d.root.Lstat(d.root.file(m))
	if err != nil {
		// Either it was moved while its writer closed it, or the program has
		// broken signals/, which the next sweep repairs.
		return true, nil
	}
	if refused, err := d.refuse(m, info); refused {
		return false, err
	}
	if !m.closed {
		// Renaming one hard link over another to the same file does nothing.
		if old, err := d.root.Lstat(spent); err == nil && os.SameFile(old, info) {
			d.taken[m.name] = saidAt(m, info)
			return true, d.root.Remove(d.root.file(m))
		}
	}
	delete(d.unstamped, m.name)
	if err := d.root.Rename(d.root.file(m), spent); err != nil {
		return false, ignoreMissing(err)
	}
	d.taken[m.name] = saidAt(m, info)
	return true, nil
}

// refuse removes, unopened, what cannot be a signal.
func (d *Dir) refuse(m mark, info fs.FileInfo) (bool, error) {
	why := errIrregular
	if info.Mode().IsRegular() {
		if info.Size() <= maxValue {
			return false, nil
		}
		why = errValueSize
	}
	d.log.warn("ignored a signal file", "signal", m.name, "error", why)
	return true, d.root.RemoveAll(d.root.file(m))
}

// readSpent hands a spent file to use. While alone is true nobody can write it.
func (d *Dir) readSpent(m mark, use func(content []byte, info fs.FileInfo, alone bool) error) error {
	// Without O_NONBLOCK, a lease held by the program would stall the open.
	f, err := d.root.OpenFile(d.root.file(m), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errUnfinished
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	alone, err := d.events.excludeWriters(f)
	if err != nil {
		return err
	}
	content, err := io.ReadAll(io.LimitReader(f, maxValue+1))
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return use(content, info, alone)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
