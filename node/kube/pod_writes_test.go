package kube

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// fullUnit is a Unit whose state never changes.
type fullUnit struct {
	Unit
	pod record.Pod
}

func (u fullUnit) State() State {
	return State{Record: record.Record{
		Pod: u.pod, Container: record.Container{ID: "c1", State: record.Running}, Signals: unitdir.Signals{Full: true},
	}}
}

func TestShieldIsRaisedWhileProbesFail(t *testing.T) {
	c, next := scriptedAPI(t)
	c.Health.Set(io.EOF)
	pod := record.Pod{Namespace: "games", Name: "arena-0", Unit: "u1", Shield: "false"}
	r := NewReporter(c, NewUnits(c), NewAllocations(c), fullUnit{pod: pod}, pod, notify.New())
	again := make(chan time.Duration)
	go func() {
		wait, _ := r.Sync(t.Context())
		again <- wait
	}()
	call := next()
	patch, err := io.ReadAll(call.Body)
	require.NoError(t, err)
	require.Contains(t, string(patch), `"zaroz.dev/shielded":"true"`)
	call.WriteHeader(http.StatusInternalServerError)
	call.end()
	require.Positive(t, <-again)
}

func TestACheckpointAloneCausesNoWriteThatCannotBeTakenBack(t *testing.T) {
	for restored, want := range map[bool]int{true: 0, false: 1} {
		s := fullUnit{pod: record.Pod{InReplicaSet: true, Restored: restored}}.State()
		r := &Reporter{}
		require.Len(t, r.podWrites(&s, r.podChange(&s)), want, "the deletion cost may be the user's")
		s.Signals.Shutdown = true
		require.Len(t, r.endWrites(&s), want, "the pod's owner may be unknown")
	}
}
