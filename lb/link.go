package lb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// pinLink makes the BPF link pinned at path run prog. It calls attach only if there is no such link.
func pinLink(path string, prog *ebpf.Program, attach func() (link.Link, error)) error {
	l, err := link.LoadPinnedLink(path, nil)
	if err == nil {
		defer l.Close()
		// ENOLINK: what it was attached to is gone, and something new has the same number.
		if err := l.Update(prog); !errors.Is(err, unix.ENOLINK) {
			return err
		}
		err = l.Unpin()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fresh, err := attach()
	if err != nil {
		return err
	}
	defer fresh.Close()
	return fresh.Pin(path)
}

// unpinLinks detaches the links in a folder and removes it. Unpinning alone would detach them too,
// but only some time later.
func unpinLinks(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		l, err := link.LoadPinnedLink(filepath.Join(dir, entry.Name()), nil)
		if err != nil {
			return err
		}
		if err := errors.Join(l.Detach(), l.Close()); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}
