package unitdir

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

const (
	// Public is the folder of a unit's directory that the program sees as /zaroz.
	Public = "zaroz"
	// Private is the folder that holds all else when Config.Flat is set.
	Private = ".zaroz"

	signalsName = "signals"
	socketName  = "signal.sock"
)

// tree is a unit's directory, and the paths of its parts.
type tree struct {
	*os.Root
	flat                                 bool
	public, signals, socket, ports       string
	private, consumed, versions, reserve string
}

func openTree(dir string, flat bool) (*tree, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	t := &tree{flat: flat, public: Public, private: "."}
	if flat {
		t.public, t.private = ".", Private
	}
	t.signals, t.socket = path.Join(t.public, signalsName), path.Join(t.public, socketName)
	t.ports = path.Join(t.public, portsName)
	t.consumed, t.versions, t.reserve = path.Join(t.private, "spent"), path.Join(t.private, "versions"), path.Join(t.private, "reserve")
	t.Root, err = os.OpenRoot(dir)
	return t, err
}

func (t *tree) abs(name string) string { return filepath.Join(t.Name(), name) }

func (t *tree) pathOf(f signalFile) string {
	if f.consumed {
		return t.consumed + "/" + f.name
	}
	return t.signals + "/" + f.name
}

// makeFolders creates the folders that are missing or were swapped for something else.
func (t *tree) makeFolders() error {
	// signals/ is not sticky, or one of a pod's users could not replace another's file.
	modes := map[string]fs.FileMode{t.public: 0o755, t.signals: 0o777}
	for _, folder := range []string{t.private, t.consumed, t.versions, t.reserve, t.public, t.signals} {
		if folder == "." {
			continue // the root's mode is the caller's choice
		}
		if err := t.makeFolder(folder, cmp.Or(modes[folder], 0o700)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) makeFolder(folder string, mode fs.FileMode) error {
	switch info, err := t.Lstat(folder); {
	case err == nil && info.IsDir() && info.Mode().Perm() == mode:
		return nil
	case err != nil || !info.IsDir():
		if err := errors.Join(ignoreMissing(t.Remove(folder)), t.Mkdir(folder, mode)); err != nil {
			return err
		}
	}
	return chmodFolder(t, folder, mode)
}

// list returns the names of a folder's entries, or as many as a unit's file system can hold.
func (t *tree) list(folder string) ([]string, error) {
	// With the dot the open fails on a FIFO, where it would otherwise block.
	f, err := t.Open(folder + "/.")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(MinInodes)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

// replace renames a file over whatever is at to, even a directory.
func (t *tree) replace(from, to string) error {
	if info, err := t.Lstat(to); err == nil && info.IsDir() {
		if err := t.RemoveAll(to); err != nil {
			return err
		}
	}
	return t.Rename(from, to)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
