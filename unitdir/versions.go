package unitdir

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A program that watches a file really watches its inode. Renaming a new file
// over it would fire the watch three times and then end it. So every version
// keeps a second link in versions/. The rename then fires once, for the lost
// link, and each older version is touched to fire once too. A version that nobody
// can be reading any more is emptied in place of one such touch, which frees its pages.

const (
	// recentVersions of a file are kept, and pinnedVersions from each pin on.
	recentVersions = 1024
	pinnedVersions = 3

	// filledVersions of a file keep their content, as does any that is open. A version
	// also keeps it for openTime after its replacement, since an open(2) that has
	// found the inode shows only once it is complete.
	filledVersions = 24
	openTime       = 250 * time.Millisecond

	// A pin is an empty file whose modification time is a moment at which the
	// program probably began to watch.
	startPin = "/started"
	readyPin = "/ready"
)

// history is the versions of one file, oldest first. Each is named by the time
// of its birth in microseconds.
type history struct {
	root  *tree
	name  string
	borns []int64
	// filled is those of them that may still have content.
	filled []int64
}

func (h *history) public() string { return h.root.public + "/" + h.name }

func (h *history) version(born int64) string { return h.name + "." + strconv.FormatInt(born, 10) }

func (h *history) path(born int64) string { return h.root.versions + "/" + h.version(born) }

// adopt takes over an earlier agent's versions, finishes a change that its death
// cut short, and reports whether the program's file holds want.
func (h *history) adopt(want []byte) (bool, error) {
	names, err := list(h.root, h.root.versions)
	if err != nil {
		return false, err
	}
	for _, name := range names {
		if born, err := strconv.ParseInt(strings.TrimPrefix(name, h.name+"."), 10, 64); err == nil {
			h.borns = append(h.borns, born)
		}
	}
	slices.Sort(h.borns)
	h.filled = slices.Clone(h.borns)
	i := slices.IndexFunc(h.borns, h.isPublic)
	if i < 0 {
		return false, nil
	}
	for _, unpublished := range h.borns[i+1:] {
		if err := h.root.Remove(h.path(unpublished)); err != nil {
			return false, err
		}
	}
	h.borns, h.filled = h.borns[:i+1], h.filled[:i+1]
	return h.holds(h.borns[i], want), h.touch(h.untold())
}

// untold returns the versions that the last change did not reach. It touched them in
// order, and the rename told the one before the newest.
func (h *history) untold() []int64 {
	older, newest := h.borns[:max(len(h.borns)-2, 0)], time.UnixMicro(h.borns[len(h.borns)-1])
	for i, born := range slices.Backward(older) {
		if info, err := h.root.Lstat(h.path(born)); err == nil && info.ModTime().Equal(newest) {
			return older[i+1:]
		}
	}
	return older
}

func (h *history) isPublic(born int64) bool {
	version, err := h.root.Lstat(h.path(born))
	public, publicErr := h.root.Lstat(h.public())
	return err == nil && publicErr == nil && os.SameFile(version, public)
}

// holds reads by the private link, which the program cannot swap.
func (h *history) holds(born int64, want []byte) bool {
	f, err := h.root.OpenFile(h.path(born), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	got, err := io.ReadAll(io.LimitReader(f, int64(len(want))+1))
	return err == nil && bytes.Equal(got, want)
}

// publish replaces the program's file, and fires each watch on it once.
func (h *history) publish(content []byte) error {
	// This change will empty the version that gave way to the oldest one that stays filled.
	if n := len(h.borns); n >= filledVersions {
		if wait := openTime - time.Since(time.UnixMicro(h.borns[n-filledVersions+1])); wait <= openTime { // else the clock was set back
			time.Sleep(wait)
		}
	}
	born, untold := time.Now().UnixMicro(), h.borns
	if n := len(h.borns); n > 0 {
		born = max(born, h.borns[n-1]+1)
		if h.isPublic(h.borns[n-1]) {
			untold = untold[:n-1]
		}
	}
	write := func() error { return h.write(born, content) }
	err := withRoom(h.root, write)
	if errors.Is(err, syscall.ENOSPC) {
		// Programs seldom watch an unpinned version, so these go before a change is lost.
		h.prune(1)
		err = write()
	}
	if err != nil {
		return err
	}
	h.borns, h.filled = append(h.borns, born), append(h.filled, born)
	err = h.touch(untold)
	h.prune(recentVersions)
	return err
}

func (h *history) write(born int64, content []byte) error {
	path, staged := h.path(born), h.root.versions+"/staged"
	for _, step := range []func() error{
		func() error { return ignoreMissing(h.root.Remove(staged)) },
		func() error { return h.root.WriteFile(path, content, 0o644) },
		func() error { return h.root.Chmod(path, 0o644) }, // whatever the umask
		func() error { return h.root.Link(path, staged) },
		func() error { return replace(h.root, staged, h.public()) },
	} {
		if err := step(); err != nil {
			return errors.Join(err, ignoreMissing(h.root.Remove(path)))
		}
	}
	return nil
}

// touch fires the watches on older versions. It dates them like the newest,
// which shows a later agent that they have been told.
func (h *history) touch(borns []int64) error {
	versions, err := h.root.OpenRoot(h.root.versions)
	if err != nil {
		return err
	}
	newest, oldestFilled := time.UnixMicro(h.borns[len(h.borns)-1]), h.borns[max(len(h.borns)-filledVersions, 0)]
	for _, born := range borns {
		name := h.version(born)
		if i, filled := slices.BinarySearch(h.filled, born); filled && born < oldestFilled && empty(versions, name) {
			h.filled = slices.Delete(h.filled, i, i+1)
		} else {
			err = errors.Join(err, ignoreMissing(versions.Chtimes(name, newest, newest)))
		}
	}
	return errors.Join(err, versions.Close())
}

// empty truncates a file unless somebody has it open, and reports whether it did.
func empty(versions *os.Root, name string) bool {
	// Without O_NONBLOCK, a lease held by the program would stall the open.
	f, err := versions.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return excludeReaders(f) && f.Truncate(0) == nil
}

// prune keeps the first versions, the pinned ones and the most recent.
func (h *history) prune(recent int) {
	if len(h.borns) <= recent {
		return
	}
	pins := []int{0}
	for _, pin := range []string{startPin, readyPin} {
		if info, err := h.root.Lstat(h.root.versions + pin); err == nil {
			next, _ := slices.BinarySearch(h.borns, info.ModTime().UnixMicro())
			pins = append(pins, next-1)
		}
	}
	var kept []int64
	for i, born := range h.borns {
		pinned := slices.ContainsFunc(pins, func(pin int) bool { return pin <= i && i < pin+pinnedVersions })
		if pinned || i >= len(h.borns)-recent || ignoreMissing(h.root.Remove(h.path(born))) != nil {
			kept = append(kept, born)
		} else if j, filled := slices.BinarySearch(h.filled, born); filled {
			h.filled = slices.Delete(h.filled, j, j+1)
		}
	}
	h.borns = kept
}

// makePins creates the pins, so that moving one needs no space.
func makePins(root *tree) error {
	for _, pin := range []string{startPin, readyPin} {
		if _, err := root.Lstat(root.versions + pin); errors.Is(err, fs.ErrNotExist) {
			if err := root.WriteFile(root.versions+pin, nil, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
