package node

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

// checkpointVersion changes when an older agent would misread the files. A new field alone does not
// change it. testdata/checkpoint keeps a sample of each version.
const checkpointVersion = 1

// shelf is a folder of the checkpoint: a file for each T, replaced by a rename.
type shelf[T any] string

type envelope[T any] struct {
	Version int `json:"version"`
	State   *T  `json:"state"`
}

func (s shelf[T]) path(name string) string { return filepath.Join(string(s), name+".json") }

func (s shelf[T]) save(name string, state T) error {
	data, err := json.Marshal(envelope[T]{checkpointVersion, &state})
	if err == nil {
		err = renameio.WriteFile(s.path(name), data, 0o600, renameio.WithTempDir(string(s)))
	}
	if err != nil {
		return fmt.Errorf("write checkpoint: %w", err)
	}
	return nil
}

// remove also takes the copies that load has kept in other format versions.
func (s shelf[T]) remove(name string) error {
	copies, err := filepath.Glob(s.path(name) + ".v*")
	for _, path := range append(copies, s.path(name)) {
		err = errors.Join(err, os.RemoveAll(path))
	}
	if err != nil {
		return fmt.Errorf("remove checkpoint: %w", err)
	}
	return nil
}

// load makes the folder if need be, and returns what it holds by name. nameOf says where a state
// belongs. A damaged file is reported and removed, as is what a killed agent left half written.
// What another version of the agent wrote is left out and left alone.
func (s shelf[T]) load(nameOf func(T) string, log *slog.Logger) (map[string]T, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, fmt.Errorf("open checkpoint: %w", err)
	}
	files, err := os.ReadDir(string(s))
	if err != nil {
		return nil, fmt.Errorf("open checkpoint: %w", err)
	}
	states := map[string]T{}
	for _, file := range files {
		path := filepath.Join(string(s), file.Name())
		if name, ok := strings.CutSuffix(file.Name(), ".json"); ok {
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("read checkpoint: %w", err)
			}
			state, err := decodeCheckpoint[T](data)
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

// keepCopy gives a file of another format version a second name, which outlasts the next save.
//
// An agent that was rolled back must serve the node, so it rebuilds the state from the cluster. Until it
// has, the file is still current for the agent that wrote it. From then on it is stale and must give way.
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
	return fmt.Sprintf("format version is %d, and this agent reads %d", int(v), checkpointVersion)
}

func decodeCheckpoint[T any](data []byte) (state T, err error) {
	// The version is read first, since another version's state may not fit T.
	var e envelope[json.RawMessage]
	switch err := json.Unmarshal(data, &e); {
	case err != nil:
		return state, err
	case e.Version > 0 && e.Version != checkpointVersion:
		return state, otherVersion(e.Version)
	case e.Version != checkpointVersion || e.State == nil:
		return state, errors.New("the file lacks its version or its state")
	}
	err = json.Unmarshal(*e.State, &state)
	return state, err
}
