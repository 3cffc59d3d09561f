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

// A program that watches a file really watches its inode. Renaming a new file over it would fire
// the watch three times and then end it. So every version keeps a second hard link in versions/.
// The rename then fires once, for the lost link, and each older version is touched to fire once too.
// A version that nobody can be reading any more is emptied in place of one touch, to free its memory.

const (
	// A file keeps its recentVersions, and keptVersions from its first one and from each marker on.
	recentVersions = 1024
	keptVersions   = 3

	// The newest filledVersions keep their content, as does any that is open. A version also keeps it
	// for openTime after its replacement, since an open(2) that is under way cannot be detected.
	filledVersions = 24
	openTime       = 250 * time.Millisecond

	// A marker is an empty file in versions/. Its modification time says when the program probably began to watch.
	startedMarker = "/started"
	readyMarker   = "/ready"
)

// history is one file and its earlier versions.
type history struct {
	root     *tree
	name     string         // what its versions are named after
	public   string         // the path of the program's file
	recent   int            // how many of the newest versions are kept
	content  []byte         // what the program's file holds, or nil if that is unknown
	versions []int64        // oldest first; a version is its time of creation in microseconds
	filled   map[int64]bool // the versions that may still have content
}

func (h *history) fileName(version int64) string {
	return h.name + "." + strconv.FormatInt(version, 10)
}

func (h *history) path(version int64) string { return h.root.versions + "/" + h.fileName(version) }

func (h *history) newest() time.Time { return time.UnixMicro(h.versions[len(h.versions)-1]) }

// load takes over an earlier agent's versions, finishes a change that its death
// cut short, and notes whether the program's file holds want.
func (h *history) load(want []byte) error {
	names, err := h.root.list(h.root.versions)
	h.filled = map[int64]bool{}
	for _, name := range names {
		if version, err := strconv.ParseInt(strings.TrimPrefix(name, h.name+"."), 10, 64); err == nil {
			h.versions, h.filled[version] = append(h.versions, version), true
		}
	}
	slices.Sort(h.versions)
	i := slices.IndexFunc(h.versions, h.isPublic)
	if err != nil || i < 0 {
		return err
	}
	for _, unpublished := range h.versions[i+1:] {
		if err := h.root.Remove(h.path(unpublished)); err != nil {
			return err
		}
	}
	if h.versions = h.versions[:i+1]; h.holds(h.versions[i], want) {
		h.content = want
	}
	// The rename fired the watches on the previous version. The older ones were touched in order.
	untouched := h.versions[:max(i-1, 0)]
	for j, version := range slices.Backward(untouched) {
		if info, err := h.root.Lstat(h.path(version)); err == nil && info.ModTime().Equal(h.newest()) {
			return h.touch(untouched[j+1:])
		}
	}
	return h.touch(untouched)
}

// check has the next publish write the program's file if that is gone, or swapped for something else.
func (h *history) check() {
	if info, err := h.root.Lstat(h.public); err != nil || !info.Mode().IsRegular() {
		h.content = nil
	}
}

func (h *history) isPublic(version int64) bool {
	private, err := h.root.Lstat(h.path(version))
	public, publicErr := h.root.Lstat(h.public)
	return err == nil && publicErr == nil && os.SameFile(private, public)
}

// holds reports whether a version's content is want. It reads by the link that the program cannot swap.
func (h *history) holds(version int64, want []byte) bool {
	f, err := h.root.OpenFile(h.path(version), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	got, err := io.ReadAll(io.LimitReader(f, int64(len(want))+1))
	return err == nil && bytes.Equal(got, want)
}

// publish replaces the program's file if its content differs, and fires each watch on it once.
func (h *history) publish(content []byte) error {
	if bytes.Equal(content, h.content) {
		return nil
	}
	n := len(h.versions)
	if n >= filledVersions {
		// Wait until openTime has passed for the version that this change will empty.
		if age := time.Since(time.UnixMicro(h.versions[n-filledVersions+1])); age >= 0 { // or the clock was set back
			time.Sleep(openTime - age)
		}
	}
	version, older := time.Now().UnixMicro(), h.versions
	if n > 0 {
		version = max(version, h.versions[n-1]+1)
		if h.isPublic(h.versions[n-1]) {
			older = older[:n-1] // the rename fires its watches
		}
	}
	write := func() error { return h.write(version, content) }
	err := h.root.withRoom(write)
	if errors.Is(err, syscall.ENOSPC) {
		// Programs seldom watch the recent versions, so those go before a change is lost.
		h.prune(1)
		err = write()
	}
	if err != nil {
		return err
	}
	h.versions, h.filled[version] = append(h.versions, version), true
	if err = h.touch(older); err == nil {
		h.content = content
	}
	h.prune(h.recent)
	return err
}

func (h *history) write(version int64, content []byte) error {
	path, staged := h.path(version), h.root.versions+"/staged"
	for _, step := range []func() error{
		func() error { return ignoreMissing(h.root.Remove(staged)) },
		func() error { return h.root.WriteFile(path, content, 0o644) },
		func() error { return h.root.Chmod(path, 0o644) }, // whatever the umask
		func() error { return h.root.Link(path, staged) },
		func() error { return h.root.replace(staged, h.public) },
	} {
		if err := step(); err != nil {
			return errors.Join(err, ignoreMissing(h.root.Remove(path)))
		}
	}
	return nil
}

// touch fires the watches on older versions. It gives them the time of the newest,
// which shows the next agent that they have been touched.
func (h *history) touch(versions []int64) error {
	folder, err := h.root.Open(h.root.versions + "/.")
	if err != nil {
		return err
	}
	newest, oldestFilled := h.newest(), h.versions[max(len(h.versions)-filledVersions, 0)]
	for _, version := range versions {
		if version < oldestFilled && h.filled[version] && h.truncateIfUnused(version) {
			delete(h.filled, version)
		} else {
			err = errors.Join(err, ignoreMissing(setTimes(folder, h.fileName(version), newest)))
		}
	}
	return errors.Join(err, folder.Close())
}

// truncateIfUnused empties a version unless somebody has it open, and reports whether it did.
func (h *history) truncateIfUnused(version int64) bool {
	// Without O_NONBLOCK, a lease held by the program would stall the open.
	f, err := h.root.OpenFile(h.path(version), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	return excludeReaders(f) && f.Truncate(0) == nil
}

// prune removes all versions but the most recent, the first ones, and those at the markers.
func (h *history) prune(recent int) {
	if len(h.versions) <= recent {
		return
	}
	starts := []int{0}
	for _, marker := range []string{startedMarker, readyMarker} {
		if info, err := h.root.Lstat(h.root.versions + marker); err == nil {
			next, _ := slices.BinarySearch(h.versions, info.ModTime().UnixMicro())
			starts = append(starts, next-1)
		}
	}
	var kept []int64
	for i, version := range h.versions {
		keep := i >= len(h.versions)-recent || slices.ContainsFunc(starts, func(s int) bool { return s <= i && i < s+keptVersions })
		if keep || ignoreMissing(h.root.Remove(h.path(version))) != nil {
			kept = append(kept, version)
		} else {
			delete(h.filled, version)
		}
	}
	h.versions = kept
}

// makeMarkers creates the markers in advance, so that setting one needs no space.
func (t *tree) makeMarkers() (err error) {
	for _, marker := range []string{startedMarker, readyMarker} {
		if _, statErr := t.Lstat(t.versions + marker); errors.Is(statErr, fs.ErrNotExist) {
			err = errors.Join(err, t.WriteFile(t.versions+marker, nil, 0o600))
		}
	}
	return err
}

// setMarker protects from pruning the versions that the program saw at that time.
func (d *Dir) setMarker(marker string, at time.Time) {
	if err := d.root.Chtimes(d.root.versions+marker, at, at); err != nil {
		d.log.warn("cannot keep the versions of the files that the program watches", "error", err)
	}
}
