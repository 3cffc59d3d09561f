package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// formatVersion changes when an older agent would misread the files. A new field alone does not change it.
// The testdata folders of record and routes keep a sample of each version.
const formatVersion = 1

// Dir is the path of a folder that has a file for each T.
type Dir[T any] string

type envelope[T any] struct {
	Version int `json:"version"`
	State   *T  `json:"state"`
}

func (d Dir[T]) path(name string) string { return filepath.Join(string(d), name+".json") }

// Save creates or replaces the file with that name.
func (d Dir[T]) Save(name string, state T) error {
	data, err := json.Marshal(envelope[T]{formatVersion, &state})
	if err == nil {
		err = renameio.WriteFile(d.path(name), data, 0o600, renameio.WithTempDir(string(d)))
	}
	if err != nil {
		return fmt.Errorf("write checkpoint: %w", err)
	}
	return nil
}

// Remove deletes a file, and the copies that Load has kept of it in other format versions.
func (d Dir[T]) Remove(name string) error {
	copies, err := filepath.Glob(d.path(name) + ".v*")
	for _, path := range append(copies, d.path(name)) {
		err = errors.Join(err, os.RemoveAll(path))
	}
	if err != nil {
		return fmt.Errorf("remove checkpoint: %w", err)
	}
	return nil
}

// Load creates the folder if need be, and returns its states by name. nameOf gives the name that a state must have.
// Damaged files are logged and removed, and so are temporary ones. Files of another format version are skipped.
func (d Dir[T]) Load(nameOf func(T) string, log *slog.Logger) (map[string]T, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("open checkpoint: %w", err)
	}
	files, err := os.ReadDir(string(d))
	if err != nil {
		return nil, fmt.Errorf("open checkpoint: %w", err)
	}
	states := map[string]T{}
	for _, file := range files {
		path := filepath.Join(string(d), file.Name())
		if name, ok := strings.CutSuffix(file.Name(), ".json"); ok {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("read checkpoint: %w", err)
			}
			state, err := decode[T](data)
			if err == nil && nameOf(state) != name {
				err = errors.New("the content does not match the file's name")
			}
			if err == nil {
				states[name] = state
				continue
			}
			if version, ok := errors.AsType[otherVersion](err); ok {
				keepCopy(path, version, log)
				continue
			}
			log.Error("checkpoint is damaged and will be rebuilt from the cluster", "file", path, "error", err)
		} else if !strings.HasPrefix(name, ".") { // only temporary files start with a dot
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return nil, fmt.Errorf("clean checkpoint: %w", err)
		}
	}
	return states, nil
}

// keepCopy gives a file of another format version a second name. An agent that was rolled back rebuilds the
// state from the cluster and then overwrites the file. Until then, the newer agent could still use it.
func keepCopy(path string, version otherVersion, log *slog.Logger) {
	kept := fmt.Sprintf("%s.v%d", path, int(version))
	log.Warn("checkpoint has another format version; its state will be rebuilt from the cluster", "file", path, "error", version, "copy", kept)
	if err := errors.Join(os.RemoveAll(kept), os.Link(path, kept)); err != nil {
		log.Warn("cannot keep a copy of the checkpoint", "error", err)
	}
}

// otherVersion is the error for a file that an agent of another version wrote.
type otherVersion int

func (v otherVersion) Error() string {
	return fmt.Sprintf("format version is %d, and this agent reads %d", int(v), formatVersion)
}

func decode[T any](data []byte) (state T, err error) {
	// The version is read first, since another version's state may not fit T.
	var e envelope[json.RawMessage]
	switch err := json.Unmarshal(data, &e); {
	case err != nil:
		return state, err
	case e.Version > 0 && e.Version != formatVersion:
		return state, otherVersion(e.Version)
	case e.Version != formatVersion || e.State == nil:
		return state, errors.New("the file lacks its version or its state")
	}
	err = json.Unmarshal(*e.State, &state)
	return state, err
}
