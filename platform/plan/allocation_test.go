package plan

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func TestForAllocation(t *testing.T) {
	offer, restored := &api.Candidate{Node: "n1", Token: "t"}, &api.Candidate{Node: "n1", Token: "t", Restored: true}
	for name, c := range map[string]struct {
		candidate     *api.Candidate
		status        api.AllocationStatus
		open          time.Duration
		over          bool
		want, givenUp AllocationStep
	}{
		"new":                {nil, api.AllocationStatus{}, 0, false, Pick, Delete},
		"offered":            {offer, api.AllocationStatus{}, time.Second, false, Wait, Delete},
		"an earlier decline": {offer, api.AllocationStatus{Declined: "earlier"}, 0, false, Wait, Delete},
		"silence":            {offer, api.AllocationStatus{}, OfferTimeout, false, Pick, Delete},
		"declined":           {offer, api.AllocationStatus{Declined: "t"}, 0, false, Pick, Delete},
		"accepted":           {offer, api.AllocationStatus{Phase: api.Allocated}, time.Hour, false, Wait, Wait},
		"over":               {offer, api.AllocationStatus{Phase: api.Allocated}, 0, true, End, End},
		"ended":              {offer, api.AllocationStatus{Phase: api.MatchEnded, End: &api.End{}}, 0, false, Delete, Delete},
		"joined":             {nil, api.AllocationStatus{Phase: api.Joined}, 0, false, Wait, Wait},
		"restored":           {restored, api.AllocationStatus{}, time.Hour, false, Wait, Wait},
		"restored, but over": {restored, api.AllocationStatus{}, 0, true, Pick, Delete},
	} {
		a := &api.Allocation{Spec: api.AllocationSpec{Candidate: c.candidate}, Status: c.status}
		assert.Equal(t, c.want, ForAllocation(a, c.open, c.over, false), name)
		assert.Equal(t, c.givenUp, ForAllocation(a, c.open, c.over, true), name)
	}
}

func TestForFirstRelease(t *testing.T) {
	at := func(version string, traits ...trait) *api.Unit {
		u := unit("u", traits...).Unit
		u.ResourceVersion = version
		return u
	}
	accepted := answered(api.Accepted)
	rivals := func(u *Unit) { u.Spec.Allocation.Token = "rival" }
	originals := func(u *Unit) { u.Spec.Allocation.Name = "original" }
	earlier := func(u *Unit) { u.Status.Allocation.Token = "earlier" }
	for name, c := range map[string]struct {
		unit                        *api.Unit
		open                        time.Duration
		pending, givenUp, allocated AllocationStep
	}{
		"no unit":           {nil, 0, Pick, Delete, End},
		"as it was picked":  {at("1"), 0, Wait, Withdraw, End},
		"never written":     {at("1"), OfferTimeout, Withdraw, Withdraw, End},
		"changed since":     {at("2"), 0, Pick, Delete, End},
		"a rival was first": {at("2", accepted, rivals), 0, Pick, Delete, End},
		"it is a copy":      {at("3", accepted, originals), 0, Pick, Delete, End},
		"offered":           {at("2", offered), time.Second, Wait, Withdraw, TakeOver},
		"an earlier answer": {at("2", accepted, earlier), 0, Wait, Withdraw, TakeOver},
		"silence":           {at("2", offered), OfferTimeout, Withdraw, Withdraw, TakeOver},
		"declined":          {at("3", answered(api.Declined)), OfferTimeout, Withdraw, Withdraw, TakeOver},
		"accepted":          {at("3", accepted), time.Hour, TakeOver, TakeOver, TakeOver},
		"ended":             {at("4", answered(api.Ended)), 0, TakeOver, TakeOver, TakeOver},
		"it is unreadable":  {at("4", func(u *Unit) { u.Fault = "spec.allocation" }), 0, Pick, Delete, Wait},
	} {
		t.Run(name, func(t *testing.T) {
			a := &api.Allocation{Spec: api.AllocationSpec{Candidate: &api.Candidate{Unit: "u", Version: "1", Token: "t"}}}
			assert.Equal(t, c.pending, ForFirstRelease(a, c.unit, c.open, false))
			assert.Equal(t, c.givenUp, ForFirstRelease(a, c.unit, c.open, true))
			a.Status.Phase = api.Allocated
			assert.Equal(t, c.allocated, ForFirstRelease(a, c.unit, c.open, false))
			a.Fault = "spec.candidate"
			assert.Equal(t, Wait, ForFirstRelease(a, c.unit, c.open, false))
		})
	}
}

func TestEndOf(t *testing.T) {
	byNode := func(reason api.EndReason) trait {
		return func(u *Unit) { u.Status.Allocation.State, u.Status.Allocation.Reason = api.Ended, reason }
	}
	restartedAfter := func(container string) trait {
		return func(u *Unit) {
			u.Status.Allocation.Container = "c2"
			last := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3, ContainerID: "containerd://" + container}}
			u.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "server", LastTerminationState: last}}
		}
	}
	evicted := func(u *Unit) { u.Pod.Status.Phase, u.Pod.Status.Reason = corev1.PodFailed, "Evicted" }
	notice, stopped, failed := noticeGiven(api.DrainReplace), ended(api.PhaseStopped), ended(api.PhaseFailed)
	for want, cases := range map[string][][]trait{
		"<nil> false": {nil, {notice}, {sigterm}, {silent}, {foreign, restartedAfter("c1")}, {func(u *Unit) { u.Unit = nil }}},

		"released true":               {{byNode(api.EndReleased)}, {byNode(api.EndReleased), exited(1)}},
		"no-show true":                {{byNode(api.EndNoShow), notice, podless}},
		"exited, exit code 0 true":    {{exited(0), stopped}, {shutdown}, {shutdown, sigterm, exited(143)}, {foreign, byNode(""), exited(0)}},
		"exited, exit code 0 false":   {{byNode(""), exited(0)}},
		"failed, exit code 0 true":    {{exited(0), failed}},
		"failed, exit code 3 true":    {{exited(3), failed}, {notice, exited(3), failed}, {foreign, restartedAfter("c2")}},
		"drained, exit code 0 true":   {{notice, exited(0), stopped}, {notice, shutdown}},
		"drained, exit code 143 true": {{byNode(""), notice, sigterm, exited(143)}},
		"drained true":                {{byNode(""), notice, podless}},
		"lost true":                   {{podless}, {notice, silent, podless}, {func(u *Unit) { u.Pod.UID = "next" }}},
		"lost false":                  {{byNode("")}},
		"lost, exit code 137 true":    {{exited(137), evicted}},
	} {
		for i, traits := range cases {
			u := unit("u", append([]trait{allocated}, traits...)...)
			assert.Equal(t, want, fmt.Sprint(EndOf(&api.Candidate{PodUID: "pod-u", Token: "t"}, u.Unit, u.Pod)), "%s, case %d", want, i)
		}
	}
}

func TestWhyNoUnit(t *testing.T) {
	ranked := func(u *Unit) { u.Labels = map[string]string{"mode": "ranked"} }
	anyUnit, byLabel := Criteria{Selector: labels.Everything()}, Criteria{Selector: labels.Set{"mode": "ranked"}.AsSelector()}
	byKey := Criteria{Key: "a", Selector: labels.Everything()}
	capped := workload(1, func(s *api.WorkloadSpec) { s.MaxReplicas = new(int32(1)) })
	capped.Status.DesiredReplicas, capped.Status.ReadyReplicas = 1, 1
	growing := workload(1)
	growing.Status.DesiredReplicas, growing.Status.ReadyReplicas = 2, 1
	for name, c := range map[string]struct {
		w       *api.Workload
		units   []Unit
		choices []Criteria
		want    string
	}{
		"all in use":          {workload(1), []Unit{unit("a", allocated)}, []Criteria{anyUnit}, "in-use"},
		"no Workload":         {nil, []Unit{unit("a", busy)}, []Criteria{anyUnit}, "in-use"},
		"at the cap":          {capped, []Unit{unit("a", allocated)}, []Criteria{anyUnit}, "max-replicas"},
		"one starts":          {capped, []Unit{unit("a", allocated), unit("b", starting)}, []Criteria{anyUnit}, "starting"},
		"one is to start":     {growing, []Unit{unit("a", allocated)}, []Criteria{anyUnit}, "starting"},
		"its agent is down":   {capped, []Unit{unit("a", agentDown)}, []Criteria{anyUnit}, "nodes-not-answering"},
		"its agent is old":    {capped, []Unit{unit("a", func(u *Unit) { u.Status.WatchesAllocations = false })}, []Criteria{anyUnit}, "nodes-not-answering"},
		"others are free":     {capped, []Unit{unit("a", ranked, allocated), unit("b")}, []Criteria{byLabel}, "no-match"},
		"none has the label":  {capped, []Unit{unit("a", allocated)}, []Criteria{byLabel}, "no-match"},
		"with a fallback":     {capped, []Unit{unit("a", allocated)}, []Criteria{byLabel, anyUnit}, "max-replicas"},
		"the key is taken":    {capped, []Unit{unit("a", request, allocated), unit("b", starting)}, []Criteria{byKey}, "key-taken"},
		"the key is starting": {capped, []Unit{unit("a", request, starting)}, []Criteria{byKey}, "starting"},
	} {
		var units []*api.Unit
		views := map[*api.Unit]view.Unit{}
		for _, u := range c.units {
			units, views[u.Unit] = append(units, u.Unit), u
		}
		assert.Equal(t, c.want, WhyNoUnit(c.w, units, func(u *api.Unit) view.Unit { return views[u] }, c.choices).Reason, name)
	}
}
