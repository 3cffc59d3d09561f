package unitdir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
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
	flat                              bool
	public, signals, socket           string
	private, spent, versions, reserve string
}

func newTree(root *os.Root, flat bool) *tree {
	public, private := Public, "."
	if flat {
		public, private = ".", Private
	}
	return &tree{
		Root: root, flat: flat,
		public: public, signals: path.Join(public, signalsName), socket: path.Join(public, socketName),
		private: private, spent: path.Join(private, "spent"), versions: path.Join(private, "versions"), reserve: path.Join(private, "reserve"),
	}
}

// file is the path of a marked file.
func (t *tree) file(m mark) string {
	if m.spent {
		return t.spent + "/" + m.name
	}
	return t.signals + "/" + m.name
}

// makeFolders creates the folders that are missing or were swapped for something else.
func makeFolders(root *tree) error {
	for _, f := range []struct {
		path string
		mode fs.FileMode
	}{
		{root.private, 0o700},
		{root.spent, 0o700},
		{root.versions, 0o700},
		{root.reserve, 0o700},
		{root.public, 0o755},
		// Not sticky, or one of a pod's users could not replace another's file.
		{root.signals, 0o777},
	} {
		if f.path == "." {
			continue // its mode is the caller's choice
		}
		info, err := root.Lstat(f.path)
		if err == nil && info.IsDir() {
			if info.Mode().Perm() == f.mode {
				continue
			}
		} else if err := errors.Join(ignoreMissing(root.Remove(f.path)), root.Mkdir(f.path, f.mode)); err != nil {
			return err
		}
		if err := chmodFolder(root, f.path, f.mode); err != nil {
			return err
		}
	}
	return nil
}

// list names a folder's entries, or as many as a unit's file system can hold.
func list(root *tree, folder string) ([]string, error) {
	// With the dot the open fails on a FIFO, where it would otherwise block.
	f, err := root.Open(folder + "/.")
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	names, err := f.Readdirnames(MinInodes)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

// replace renames a file over whatever is at to, even a directory.
func replace(root *tree, from, to string) error {
	if info, err := root.Lstat(to); err == nil && info.IsDir() {
		if err := root.RemoveAll(to); err != nil {
			return err
		}
	}
	return root.Rename(from, to)
}
