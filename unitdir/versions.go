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
// link, and each older version is touched to fire once too.

const (
	// recentVersions of a file are kept, and pinnedVersions from each pin on.
	recentVersions = 16
	pinnedVersions = 3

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
}

func (h *history) public() string { return h.root.public + "/" + h.name }

func (h *history) path(born int64) string {
	return h.root.versions + "/" + h.name + "." + strconv.FormatInt(born, 10)
}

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
	i := slices.IndexFunc(h.borns, h.isPublic)
	if i < 0 {
		return false, nil
	}
	for _, unpublished := range h.borns[i+1:] {
		if err := h.root.Remove(h.path(unpublished)); err != nil {
			return false, err
		}
	}
	h.borns = h.borns[:i+1]
	return h.holds(h.borns[i], want), h.touch(h.borns[:max(i-1, 0)])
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
	h.borns = append(h.borns, born)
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
	newest := time.UnixMicro(h.borns[len(h.borns)-1])
	var errs error
	for _, born := range borns {
		if info, err := h.root.Lstat(h.path(born)); err == nil && !info.ModTime().Equal(newest) {
			errs = errors.Join(errs, h.root.Chtimes(h.path(born), newest, newest))
		}
	}
	return errs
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
