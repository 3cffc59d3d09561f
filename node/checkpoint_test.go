package node

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

// opensWhole loads a sample, and checks that nothing in it was dropped or changed.
func opensWhole[T any](t *testing.T, name string) T {
	data, err := os.ReadFile(filepath.Join("testdata/checkpoint/v1", name))
	require.NoError(t, err)
	state, err := decodeCheckpoint[T](data)
	require.NoError(t, err)
	again, err := json.Marshal(envelope[T]{checkpointVersion, &state})
	require.NoError(t, err)
	// The probes' periods were a copy from the pod's spec, and nothing goes by them.
	require.JSONEq(t, regexp.MustCompile(`"dials": *\[[^]]*\],`).ReplaceAllString(string(data), ""), string(again))
	return state
}

func TestCheckpointVersion1(t *testing.T) {
	r := opensWhole[record](t, "unit.json")
	require.Equal(t, api.ReasonNotAccepting, r.outOfSet())
	require.Equal(t, "match-17", r.view("").Allocation.ID)
	require.Equal(t, `{"teams":["<red>"]}`, string(r.view("").UserData))
	require.Equal(t, []lb.PublicPort{{Protocol: lb.UDP, NodePort: 20431, Port: 7777}}, r.backend().Public)
	require.Len(t, opensWhole[lb.Service](t, "service.json").Ports[0].Remote, 1)
	require.Equal(t, "203.0.113.7", opensWhole[topology](t, "topology.json").host())
}

func TestDamagedCheckpointIsReportedAndSparesTheRest(t *testing.T) {
	s := shelf[record](t.TempDir())
	good := *serving(full)
	require.NoError(t, s.save("p1", good))
	require.NoError(t, s.save("misplaced", good))
	whole, err := os.ReadFile(s.path("p1"))
	require.NoError(t, err)
	damaged := map[string][]byte{
		"empty": nil, "cut": whole[:len(whole)/2], "hollow": []byte(`{"version":1}`),
		"unversioned": []byte(`{"state":{"pod":{"uid":"unversioned"}}}`),
	}
	for name, data := range damaged {
		require.NoError(t, os.WriteFile(s.path(name), data, 0o600))
	}
	require.NoError(t, os.WriteFile(filepath.Join(string(s), ".p1.json123"), whole[:5], 0o600))

	var log bytes.Buffer
	got, err := s.load(func(r record) string { return string(r.Pod.UID) }, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	require.Equal(t, map[string]record{"p1": good}, got)
	require.Equal(t, len(damaged)+1, bytes.Count(log.Bytes(), []byte("checkpoint is damaged")))
	left, err := os.ReadDir(string(s))
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestCheckpointOfAnotherVersionIsKept(t *testing.T) {
	s := shelf[record](t.TempDir())
	const newer = `{"state":{"pod":"in a new form"},"version":2}`
	index := filepath.Join(string(s), "index")
	require.NoError(t, os.WriteFile(s.path("p1"), []byte(newer), 0o600))
	require.NoError(t, os.WriteFile(index, nil, 0o600))
	var log bytes.Buffer
	load := func() map[string]record {
		got, err := s.load(func(r record) string { return string(r.Pod.UID) }, slog.New(slog.NewTextHandler(&log, nil)))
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

	rebuilt := *serving(full)
	require.NoError(t, s.save("p1", rebuilt))
	require.Equal(t, map[string]record{"p1": rebuilt}, load())
	require.Equal(t, newer, content(s.path("p1")+".v2"))

	require.NoError(t, s.remove("p1"))
	left, err := filepath.Glob(filepath.Join(string(s), "*"))
	require.NoError(t, err)
	require.Equal(t, []string{index}, left)
}

// Whatever can be loaded must mean the same to the next agent.
func FuzzCheckpoint(f *testing.F) {
	sample, err := os.ReadFile("testdata/checkpoint/v1/unit.json")
	require.NoError(f, err)
	f.Add(sample)
	f.Add([]byte(`{"version":1,"state":{"answer":{"state":"Accepted"},"container":{"state":"running"}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decodeCheckpoint[record](data)
		if err != nil {
			return
		}
		r.settle()
		saved, err := json.Marshal(envelope[record]{checkpointVersion, &r})
		if err != nil {
			return // encoding/json reads some times that it does not write
		}
		next, err := decodeCheckpoint[record](saved)
		require.NoError(t, err)
		next.settle()
		require.Equal(t, r.outOfSet(), next.outOfSet())
		require.Equal(t, r.allocated(), next.allocated())
		require.Equal(t, r.Drain, next.Drain)
	})
}
