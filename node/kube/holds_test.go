package kube

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
)

func TestEmptyMatchsShieldGivesWayToCallersForASecond(t *testing.T) {
	now := time.Now()
	r := &Reporter{client: &Client{Now: func() time.Time { return now }}}
	s := fullUnit{pod: record.Pod{Unit: "u1", Shield: "false"}}.State()
	s.Answer, s.Status.Players = &api.Answer{ID: "match", State: api.Accepted}, new(int32(0))
	held := func() bool { return r.holdPodChange(&s, r.podChange(&s), false) > 0 }

	assert.False(t, held(), "nobody waits")
	r.client.answering.Add(1)
	for _, players := range []*int32{new(int32(1)), nil} {
		s.Status.Players = players
		assert.False(t, held(), "there is a player, or may be")
	}
	s.Status.Players = new(int32(0))
	assert.True(t, held())
	now = now.Add(burstPatience)
	assert.False(t, held(), "callers keep coming")
}

func TestReportsThatAreHeldBack(t *testing.T) {
	none, one := new(int32(0)), new(int32(1))
	loading := api.Report{PodUID: "p", Reason: api.ReasonWaitingForReady, Quiet: true, Players: none}
	drained := api.Report{PodUID: "p", Ready: true, DrainReason: api.DrainScaleDown, Quiet: true, Players: none}
	type change = func(*State)
	player := func(s *State) { s.Status.Players, s.Status.Quiet = one, false }
	exit := func(s *State) {
		s.Status.Ready, s.Container.State, s.Pod.Terminating = false, record.Exited, api.DrainDestroy
	}
	for name, c := range map[string]struct {
		before, now api.Report
		held        change
		// Each of these has the report go out at once.
		exceptions map[string]change
	}{
		"a start": {api.Report{}, loading, func(*State) {}, map[string]change{
			"ready":    func(s *State) { s.Status.Ready = true },
			"no ports": func(s *State) { s.Status.PortFault = "none is free" },
			"a fault":  func(s *State) { s.Status.Fault = "no files" },
			"a notice": func(s *State) { s.Status.DrainReason = api.DrainReplace },
			"shutdown": func(s *State) { s.Status.Shutdown = true },
			"an exit":  func(s *State) { s.Container.State = record.Exited },
			"a player": player,
		}},
		"after shutdown": {api.Report{PodUID: "p", Shutdown: true}, drained, func(s *State) { s.Status.Shutdown = true }, nil},
		"an end": {drained, drained, exit, map[string]change{
			"no SIGTERM": func(s *State) { s.Pod.Terminating = "" },
			"shutdown":   func(s *State) { s.Status.Shutdown = true },
			"a player":   query,
		}},
	} {
		object := &api.Unit{Spec: api.UnitSpec{Origin: api.OriginPool}, Status: api.UnitStatus{Phase: api.PhaseStarting, Report: c.before}}
		s := State{Status: c.now}
		c.held(&s)
		assert.Positive(t, reportPatience(&s, object), name)
		for but, change := range c.exceptions {
			other := s
			change(&other)
			assert.Zero(t, reportPatience(&other, object), "%s, but %s", name, but)
		}
		object.Spec.Origin = api.OriginRequest
		assert.Zero(t, reportPatience(&s, object), "%s of a request unit", name)
	}
}

// matchedUnit has a match in its files that the cluster has yet to hear of, and no player.
type matchedUnit struct{ stuckUnit }

func (u matchedUnit) State() State {
	s := u.stuckUnit.State()
	s.Answer = &api.Answer{Token: "t", ID: "match", State: api.Accepted}
	s.Status = api.Report{PodUID: "p", Allocation: s.Answer, Players: new(int32(0))}
	return s
}

func TestReportThatACallerWaitsForGoesFirstAndHoldsOthersBack(t *testing.T) {
	c, next := scriptedAPI(t)
	c.writes = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "writes"}, []string{"result"})
	pod := record.Pod{Namespace: "games", Name: "arena-0", Unit: "u1", Shield: "false"}
	r := NewReporter(c, NewUnits(c), NewAllocations(c), matchedUnit{stuckUnit{fullUnit{pod: pod}}}, pod, notify.New())
	r.applied = &api.Unit{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "arena-0", UID: "u1"}, Spec: api.UnitSpec{Node: c.Node}}
	r.units.byName = map[types.NamespacedName]*api.Unit{r.name: r.applied}
	var syncing sync.WaitGroup
	syncing.Go(func() { r.Sync(t.Context()) })

	call := next()
	assert.Contains(t, call.URL.Path, "/units/arena-0/status")
	assert.EqualValues(t, 1, c.answering.Load())
	call.WriteHeader(http.StatusInternalServerError)
	call.end()
	syncing.Wait()
	assert.Zero(t, c.answering.Load())
}
