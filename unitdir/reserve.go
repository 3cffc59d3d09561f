package unitdir

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
)

// The reserve is memory that every unit pays for, so it is small: enough for a
// drain notice, an allocation and a new socket.
const (
	reserveFiles    = 8
	reserveFileSize = 4 << 10
)

func (t *tree) reservePath(i int) string { return t.reserve + "/" + strconv.Itoa(i) }

// fillReserve sets aside as much of the reserve as there is room for.
func (t *tree) fillReserve() {
	for i := range reserveFiles {
		if info, err := t.Lstat(t.reservePath(i)); err == nil && info.Size() == reserveFileSize {
			continue
		}
		if t.WriteFile(t.reservePath(i), make([]byte, reserveFileSize), 0o600) != nil {
			return
		}
	}
}

// withRoom runs write. If the file system is full, it deletes the program's own
// files and tries again, and then does so with one file of the reserve after another.
func (t *tree) withRoom(write func() error) error {
	err := write()
	if errors.Is(err, syscall.ENOSPC) {
		t.evict(t.signals, signalNames)
		if !t.flat { // in a flat directory the other files are the user's
			t.evict(t.public, append([]string{signalsName, socketName, portsName}, fileNames...))
		}
		err = write()
	}
	for i := 0; i < reserveFiles && errors.Is(err, syscall.ENOSPC); i++ {
		if t.Remove(t.reservePath(i)) == nil {
			err = write()
		}
	}
	return err
}

// evict removes what it can of a folder's entries, except those to keep.
func (t *tree) evict(folder string, keep []string) {
	names, _ := t.list(folder)
	for _, name := range names {
		if !slices.Contains(keep, name) {
			_ = t.RemoveAll(folder + "/" + name)
		}
	}
}
