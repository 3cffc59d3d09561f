package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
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

func (s shelf[T]) remove(name string) error {
	if err := os.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove checkpoint: %w", err)
	}
	return nil
}

// load makes the folder if need be, and returns what it holds by name. nameOf says where a state
// belongs. A damaged file is reported and removed, as is what a killed agent left half written.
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
			log.Error("checkpoint is damaged and will be rebuilt from the cluster", "file", path, "error", err)
		}
		if err := os.RemoveAll(path); err != nil {
			return nil, fmt.Errorf("clean checkpoint: %w", err)
		}
	}
	return states, nil
}

func decodeCheckpoint[T any](data []byte) (state T, err error) {
	var e envelope[T]
	switch err := json.Unmarshal(data, &e); {
	case err != nil:
		return state, err
	case e.Version != checkpointVersion:
		return state, fmt.Errorf("format version is %d, and this agent reads %d", e.Version, checkpointVersion)
	case e.State == nil:
		return state, errors.New("the file holds no state")
	}
	return *e.State, nil
}
