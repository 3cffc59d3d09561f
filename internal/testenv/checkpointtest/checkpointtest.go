// Package checkpointtest helps to test that stored checkpoints stay readable.
package checkpointtest

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/node/checkpoint"
)

// RoundTrip loads the content of a checkpoint file as an agent would, and saves it again. It returns the state and
// the new content, or nil if the agent would not load the file.
func RoundTrip[T any](t testing.TB, content []byte) (*T, []byte) {
	dir := checkpoint.Dir[T](t.TempDir())
	path := filepath.Join(string(dir), "sample.json")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	states, err := dir.Load(func(T) string { return "sample" }, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	state, ok := states["sample"]
	if !ok || dir.Save("sample", state) != nil { // encoding/json reads some times that it does not write.
		return nil, nil
	}
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	return &state, saved
}
