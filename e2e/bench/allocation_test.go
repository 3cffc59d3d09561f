//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"net/http/httptrace"
	"path/filepath"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/e2e"
)

// allocate returns the unit, and the time at which the answer arrived. That is earlier than the call's return, because
// the harness then checks the answer against the OpenAPI document.
func allocate(t *testing.T, m e2e.Matchmaker, id string) (unit string, answered time.Time) {
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotFirstResponseByte: func() { answered = time.Now() }})
	body := fmt.Sprintf(`{"id": %q, "user_data": {"map": "harbor", "players": ["ann", "bob", "cyd", "dee"]}}`, id)
	reply, err := m.Try(ctx, http.MethodPost, "/workloads/arena/allocations?wait=30", body)
	assert.NoError(t, err)
	assert.Equal(t, http.StatusOK, reply.Status, reply.Body)
	return reply.Unit.Key, answered
}

func release(t *testing.T, m e2e.Matchmaker, id string) {
	reply, err := m.Try(t.Context(), http.MethodDelete, "/allocations/"+id, "")
	assert.NoError(t, err)
	assert.Equal(t, http.StatusNoContent, reply.Status, reply.Body)
}

func allocation(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	pool := probeWorkload("arena", 0, 4)
	ns.Create(pool)
	pods := map[string]*e2e.Pod{}
	for _, pod := range ns.AwaitPool(pool) {
		pods[pod.Name] = pod
	}
	m, bare, written := ns.Matchmaker(), newDummyUnit(t, ns), watchFile(t, pods, "allocation.json")
	awaitIdleMachine(t)

	var answers series
	all := alternate(100, afterPause(bare.patch), afterPause(func() float64 {
		m, id := m.Via(len(answers)), fmt.Sprint("match-", len(answers))
		start := time.Now()
		unit, answered := allocate(t, m, id)
		delivered := receive(t, written)
		require.Contains(t, pods[unit].Read(t, "allocation.json"), id)
		answers = append(answers, answered.Sub(start).Seconds())

		release(t, m, id)
		receive(t, written)
		time.Sleep(100 * time.Millisecond) // A unit takes no allocation for 100 ms after a release.
		return delivered.Sub(start).Seconds()
	}))
	s.addLatencies("allocation over HTTPS, until the unit has its files", millis, all[1], barePatch, all[0], atMost(2.2))
	s.addComparison("the same, p99", millis, all[1].p99(), barePatch, all[0].p99(), atMost(5))
	s.addLatencies("the same, until the matchmaker has its answer", millis, answers, barePatch, all[0], nil)
}

// watchFile sends the time whenever one of the pods gets a new version of a file. allocation.json is the last that an
// allocation changes.
func watchFile(t *testing.T, pods map[string]*e2e.Pod, name string) <-chan time.Time {
	watcher, err := fsnotify.NewWatcher()
	require.NoError(t, err)
	t.Cleanup(func() { _ = watcher.Close() })
	for _, pod := range pods {
		require.NoError(t, watcher.Add(pod.Path("")))
	}
	written := make(chan time.Time, 2*len(pods))
	go func() {
		for event := range watcher.Events {
			if event.Has(fsnotify.Create) && filepath.Base(event.Name) == name {
				written <- time.Now()
			}
		}
	}()
	return written
}
