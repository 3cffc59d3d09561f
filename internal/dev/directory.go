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

// claimDirectory makes the unit's directory ours until release is called. An
// empty name asks for a temporary one, which release removes.
func claimDirectory(name string) (path string, release func() error, err error) {
	if name == "" {
		path, err = os.MkdirTemp("", "zaroz-")
		if err != nil {
			return "", nil, fmt.Errorf("make the unit's directory: %w", err)
		}
		return path, func() error { return os.RemoveAll(path) }, nil
	}
	if path, err = filepath.Abs(name); err != nil {
		return "", nil, fmt.Errorf("--dir: %w", err)
	}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("--dir: %w", err)
	}
	// We would overwrite its state.json and empty its signals/.
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == unitdir.Private && e.IsDir() }) {
		return "", nil, fmt.Errorf("--dir: %s holds other files: name a new or empty directory", path)
	}
	if err := os.MkdirAll(filepath.Join(path, unitdir.Private), 0o700); err != nil {
		return "", nil, fmt.Errorf("--dir: %w", err)
	}
	lock := flock.New(filepath.Join(path, unitdir.Private, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return "", nil, fmt.Errorf("--dir: %w", err)
	} else if !locked {
		return "", nil, fmt.Errorf("--dir: another zaroz dev serves %s: stop it, or name another directory", path)
	}
	// What an earlier program wrote after we had gone is not this one's word.
	if err := os.RemoveAll(filepath.Join(path, "signals")); err != nil {
		return "", nil, errors.Join(fmt.Errorf("--dir: %w", err), lock.Close())
	}
	return path, lock.Close, nil
}
