package checkpoint

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

type state struct{ Name, Content string }

func TestDamagedCheckpointIsReportedAndSparesTheRest(t *testing.T) {
	s := Dir[state](t.TempDir())
	good := state{"p1", "full"}
	require.NoError(t, s.Save("p1", good))
	require.NoError(t, s.Save("misplaced", good))
	whole, err := os.ReadFile(s.path("p1"))
	require.NoError(t, err)
	damaged := map[string][]byte{
		"empty": nil, "cut": whole[:len(whole)/2], "hollow": []byte(`{"version":1}`),
		"unversioned": []byte(`{"state":{"Name":"unversioned"}}`),
	}
	for name, data := range damaged {
		require.NoError(t, os.WriteFile(s.path(name), data, 0o600))
	}
	require.NoError(t, os.WriteFile(filepath.Join(string(s), ".p1.json123"), whole[:5], 0o600))

	var log bytes.Buffer
	got, err := s.Load(func(r state) string { return r.Name }, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	require.Equal(t, map[string]state{"p1": good}, got)
	require.Equal(t, len(damaged)+1, bytes.Count(log.Bytes(), []byte("checkpoint is damaged")))
	left, err := os.ReadDir(string(s))
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestCheckpointOfAnotherVersionIsKept(t *testing.T) {
	s := Dir[state](t.TempDir())
	const newer = `{"state":{"Name":["in a new form"]},"version":2}`
	index := filepath.Join(string(s), "index")
	require.NoError(t, os.WriteFile(s.path("p1"), []byte(newer), 0o600))
	require.NoError(t, os.WriteFile(index, nil, 0o600))
	var log bytes.Buffer
	load := func() map[string]state {
		got, err := s.Load(func(r state) string { return r.Name }, slog.New(slog.NewTextHandler(&log, nil)))
		require.NoError(t, err)
		return got
	}
	content := func(path string) string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(data)
	}
	for range 2 {
		require.Empty(t, load())
		require.Equal(t, newer, content(s.path("p1")), "the agent that wrote it can still come back to it")
	}
	require.Contains(t, log.String(), "another format version")
	require.NotContains(t, log.String(), "damaged")

	rebuilt := state{"p1", "full"}
	require.NoError(t, s.Save("p1", rebuilt))
	require.Equal(t, map[string]state{"p1": rebuilt}, load())
	require.Equal(t, newer, content(s.path("p1")+".v2"))

	require.NoError(t, s.Remove("p1"))
	left, err := filepath.Glob(filepath.Join(string(s), "*"))
	require.NoError(t, err)
	require.Equal(t, []string{index}, left)
}
