package dev

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"zaroz.dev/zaroz/unitdir"
)

// claimDirectory locks the unit's directory until release is called. An
// empty name asks for a temporary one, which release removes.
func claimDirectory(name string) (path string, release func() error, err error) {
	if name == "" {
		path, err = os.MkdirTemp("", "zaroz-")
		return path, func() error { return os.RemoveAll(path) }, err
	}
	if path, err = filepath.Abs(name); err != nil {
		return "", nil, err
	}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	// In somebody else's directory we would overwrite state.json and empty signals/.
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == unitdir.Private && e.IsDir() }) {
		return "", nil, fmt.Errorf("%s holds other files: name a new or empty directory", path)
	}
	if err := os.MkdirAll(filepath.Join(path, unitdir.Private), 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(path, unitdir.Private, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return "", nil, err
	} else if !locked {
		return "", nil, fmt.Errorf("another zaroz dev serves %s: stop it, or name another directory", path)
	}
	// Signals that an earlier program left behind must not count for this one.
	if err := os.RemoveAll(filepath.Join(path, "signals")); err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return path, lock.Close, nil
}
