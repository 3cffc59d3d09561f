package kube

import (
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
)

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
			"a player":   player,
		}},
	} {
		object := &api.Unit{Spec: api.UnitSpec{Origin: api.OriginPool}, Status: api.UnitStatus{Phase: api.PhaseStarting, Report: c.before}}
		s := State{Status: c.now}
		c.held(&s)
		assert.True(t, passingReport(&s, object), name)
		for but, change := range c.exceptions {
			other := s
			change(&other)
			assert.False(t, passingReport(&other, object), "%s, but %s", name, but)
		}
		object.Spec.Origin = api.OriginRequest
		assert.False(t, passingReport(&s, object), "%s of a request unit", name)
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

func TestShieldAndReportOfAMatchDoNotWaitForEachOther(t *testing.T) {
	c, next := scriptedAPI(t)
	c.writes = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "writes"}, []string{"result"})
	pod := record.Pod{Namespace: "games", Name: "arena-0", Unit: "u1", Shield: "false"}
	r := NewReporter(c, NewUnits(c), NewAllocations(c), matchedUnit{stuckUnit{fullUnit{pod: pod}}}, pod, notify.New())
	r.applied = &api.Unit{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "arena-0", UID: "u1"}, Spec: api.UnitSpec{Node: c.Node}}
	r.units.byName = map[types.NamespacedName]*api.Unit{r.name: r.applied}
	var syncing sync.WaitGroup
	syncing.Go(func() { r.Sync(t.Context()) })

	first, second := next(), next()
	assert.ElementsMatch(t, []string{"/api/v1/namespaces/games/pods/arena-0/status", "/apis/zaroz.dev/v1/namespaces/games/units/arena-0/status"},
		[]string{first.URL.Path, second.URL.Path})
	first.end()
	second.end()
	syncing.Wait()
}
