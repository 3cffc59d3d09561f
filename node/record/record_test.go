package record

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 123456789, time.UTC)

// serving is a unit in the set, after the given changes.
func serving(changes ...func(*Record)) *Record {
	r := &Record{
		Pod:       Pod{UID: "p1", Namespace: "games", Name: "arena-0", ContainerID: "c1", ContainersReady: true},
		Container: Container{ID: "c1", State: Running},
	}
	for _, change := range changes {
		change(r)
		r.ApplyRules()
	}
	return r
}

func gated(r *Record)     { r.Pod.Gated = true }
func probed(r *Record)    { r.Pod.Probed = true }
func failing(r *Record)   { r.Pod.ContainersReady = false }
func saysReady(r *Record) { r.Signals.Ready = true }
func full(r *Record)      { r.Signals.Full = true }
func shutDown(r *Record)  { r.Signals.Shutdown = true }
func deleted(r *Record)   { r.Pod.Terminating = api.DrainDestroy }
func dead(r *Record)      { r.Container.State = Exited }
func restarted(r *Record) { r.Container = Container{ID: "c2", State: Running} }
func inOutage(r *Record)  { r.Container.Unreported = true }
func idle(r *Record)      { r.Signals.Activity, r.Signals.ActivitySince = unitdir.Idle, noon }

func busy(r *Record) {
	r.Signals.Activity, r.Signals.ActivitySince, r.Signals.SaidBusy = unitdir.Busy, noon.Add(time.Second), true
}

func offerMade(r *Record) {
	r.Spec.Offer = &Offer{Token: "t1", ID: "match", PodUID: "p1", Name: "match", Roster: Roster{UserData: `"teams"`}}
}

func offerOf(name, token string) *api.Allocation {
	return &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: api.AllocationSpec{
		UserData: api.UserData{Text: `"teams"`}, Candidate: &api.Candidate{Node: "n1", PodUID: "p1", Token: token},
	}}
}

func accepted(r *Record) {
	offerMade(r)
	r.PendingAccept = PendingAccept{Container: r.Container.ID, At: noon}
	r.Answer = &api.Answer{Token: "t1", ID: "match", State: api.Accepted, Generation: 1, AllocatedAt: &metav1.Time{Time: noon}}
}

type changes = []func(*Record)

func TestTheSet(t *testing.T) {
	for name, c := range map[string]struct {
		changes changes
		want    api.Reason
	}{
		"plain":                                {nil, ""},
		"allocated":                            {changes{accepted, busy}, ""},
		"full":                                 {changes{full}, api.ReasonNotAccepting},
		"pod not ready":                        {changes{failing}, api.ReasonPodNotReady},
		"ready means nothing without the gate": {changes{failing, saysReady}, api.ReasonPodNotReady},
		"gate":                                 {changes{gated}, api.ReasonWaitingForReady},
		"gate needs no kubelet":                {changes{gated, failing, saysReady}, ""},
		"gate and failing probe":               {changes{gated, probed, failing, saysReady}, api.ReasonPodNotReady},
		"gate and passing probe":               {changes{gated, probed, saysReady}, ""},
		"exited":                               {changes{dead}, api.ReasonNotRunning},
		"deleted":                              {changes{full, deleted}, api.ReasonDraining},
		"shut down":                            {changes{deleted, dead, shutDown}, api.ReasonShutDown},
		"restart waits for the probe":          {changes{probed, restarted}, api.ReasonPodNotReady},
		"restart in an outage":                 {changes{failing, restarted, inOutage}, ""},
		"restart in an outage, gate":           {changes{gated, probed, restarted, inOutage}, api.ReasonWaitingForReady},
		"restart in an outage, signal":         {changes{gated, probed, failing, restarted, inOutage, saysReady}, ""},
		"restart in an outage, probe passed":   {changes{probed, restarted, inOutage}, ""},
		"restart in an outage, probe failed":   {changes{probed, failing, restarted, inOutage}, api.ReasonPodNotReady},
	} {
		t.Run(name, func(t *testing.T) {
			r := serving(c.changes...)
			require.Equal(t, c.want, r.OutOfSet())
			require.Equal(t, c.want == "", r.Backend().InSet)
			require.Equal(t, c.want == "", r.Report("n1", "", nil).InSet)
		})
	}
}

func TestOffers(t *testing.T) {
	for name, c := range map[string]struct {
		changes changes
		want    bool
	}{
		"free":         {nil, true},
		"idle":         {changes{idle}, true},
		"busy":         {changes{busy}, false},
		"full":         {changes{full}, false},
		"draining":     {changes{deleted}, false},
		"not ready":    {changes{gated}, false},
		"dead sidecar": {changes{func(r *Record) { r.Pod.SidecarFailed = true }}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := serving(append(c.changes, offerMade)...)
			require.Equal(t, "t1", r.AnswerOffer(offerOf("match", "t1"), "", true, noon).Declined, "with mustDecline")
			require.Equal(t, "t2", r.AnswerOffer(offerOf("rival", "t2"), "", false, noon).Declined)
			require.Equal(t, c.want, r.AnswerOffer(offerOf("match", "t1"), "", false, noon).Phase == api.Allocated)
			require.False(t, r.Allocated(), "the answer has yet to be read back")
		})
	}
}

func TestAllocationEndsWithItsContainer(t *testing.T) {
	for _, end := range (changes{dead, restarted}) {
		r := serving(func(r *Record) { r.Pod.UserData = `"lobby"` }, accepted)
		require.Equal(t, json.RawMessage(`"teams"`), r.View("").UserData)
		require.Equal(t, &unitdir.Allocation{ID: "match", AllocatedAt: noon, Generation: 1}, r.View("").Allocation)
		end(r)
		r.ApplyRules()
		require.Equal(t, api.Ended, r.Answer.State)
		require.Nil(t, r.View("").Allocation)
		require.Equal(t, json.RawMessage(`"lobby"`), r.View("").UserData)
	}
}

func TestDrainRequests(t *testing.T) {
	order := func(condition *api.ActivityState) func(*Record) {
		return func(r *Record) { r.Spec.Drain = &api.Drain{Reason: api.DrainScaleDown, PodUID: "p1", If: condition} }
	}
	// As the controller reads it from the API server.
	var sawIdle *api.ActivityState
	data, err := json.Marshal(serving(idle).activity())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &sawIdle))
	later := func(r *Record) { r.Signals.ActivitySince = noon.Add(time.Millisecond) }

	for name, c := range map[string]struct {
		changes changes
		want    api.DrainReason
	}{
		"outright":                        {changes{busy, accepted, order(nil)}, api.DrainScaleDown},
		"first reason wins":               {changes{order(nil), deleted}, api.DrainScaleDown},
		"deletion came first":             {changes{deleted, order(nil)}, api.DrainDestroy},
		"never taken back":                {changes{order(nil), func(r *Record) { r.Spec.Drain = nil }}, api.DrainScaleDown},
		"for an earlier pod":              {changes{func(r *Record) { r.Pod.UID = "p2" }, order(nil)}, ""},
		"still idle":                      {changes{idle, order(sawIdle)}, api.DrainScaleDown},
		"busy at the last":                {changes{idle, busy, order(sawIdle)}, ""},
		"idle again since":                {changes{idle, later, order(sawIdle)}, ""},
		"just allocated":                  {changes{accepted, order(&api.ActivityState{})}, ""},
		"acceptance on its way":           {changes{offerMade, order(&api.ActivityState{})}, ""},
		"idle in the match that was seen": {changes{accepted, idle, order(sawIdle), func(r *Record) { r.Spec.Drain.IfAllocation = "t1" }}, api.DrainScaleDown},
		"still silent":                    {changes{order(&api.ActivityState{})}, api.DrainScaleDown},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, serving(c.changes...).Drain) })
	}
}

func TestQuietAndStake(t *testing.T) {
	cleared := func(r *Record) { r.Signals.Activity = "" }
	none, some := new(int32(0)), new(int32(3))
	for name, c := range map[string]struct {
		changes changes
		players *int32
		quiet   bool
		stake   Stake
	}{
		"empty":               {nil, none, true, NothingAtStake},
		"has players":         {nil, some, false, PlayersAtStake},
		"cannot be seen":      {nil, nil, false, PlayersAtStake},
		"unseen, but idle":    {changes{idle}, nil, true, NothingAtStake},
		"idle with players":   {changes{busy, idle}, some, true, PlayersAtStake},
		"idle, but allocated": {changes{idle, accepted}, none, false, MatchAtStake},
		"offered":             {changes{offerMade}, none, false, PlayersAtStake},
		"busy":                {changes{busy}, none, false, MatchAtStake},
		"once said busy":      {changes{busy, cleared}, none, false, PlayersAtStake},
		"full":                {changes{full}, none, false, MatchAtStake},
		"exited":              {changes{busy, accepted, dead}, none, true, NothingAtStake},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.quiet, serving(c.changes...).quiet(c.players))
			require.Equal(t, c.stake, serving(c.changes...).Stake(c.players))
		})
	}
}

func TestRebuild(t *testing.T) {
	fresh := func() *Record {
		return serving(gated, func(r *Record) { r.Container = Container{} })
	}
	alive := Container{ID: "c1", State: Running}
	open := api.Report{PodUID: "p1", Ready: true, Accepting: true, InSet: true}
	closed := api.Report{PodUID: "p1", Ready: true}

	for name, c := range map[string]struct {
		status api.Report
		inSet  bool
		want   api.Reason
	}{
		"open":                             {open, true, ""},
		"full":                             {closed, false, api.ReasonNotAccepting},
		"filled since the last report":     {open, false, api.ReasonNotAccepting},
		"reopened since the last report":   {closed, true, ""},
		"ready since the last report":      {api.Report{PodUID: "p1", Accepting: true}, true, ""},
		"never ready":                      {api.Report{PodUID: "p1", Accepting: true}, false, api.ReasonWaitingForReady},
		"status is of an earlier pod":      {api.Report{PodUID: "p0", Ready: true, Shutdown: true}, false, api.ReasonWaitingForReady},
		"draining stays, whatever the map": {api.Report{PodUID: "p1", DrainReason: api.DrainStop}, true, api.ReasonDraining},
	} {
		t.Run(name, func(t *testing.T) {
			r := fresh()
			r.Rebuild(c.status, &Survivor{alive, c.inSet, true})
			require.Equal(t, c.want, r.OutOfSet())
		})
	}

	// After a rollback the maps may be new, and then only the status knows.
	for status, want := range map[*api.Report]api.Reason{&open: "", &closed: api.ReasonNotAccepting} {
		r := fresh()
		r.Rebuild(*status, &Survivor{Container: alive})
		require.Equal(t, want, r.OutOfSet())
	}

	object := &api.Unit{
		Spec: api.UnitSpec{Allocation: &api.Offer{Token: "t1", ID: "match", PodUID: "p1"}},
		Status: api.UnitStatus{Report: api.Report{
			PodUID: "p1", Allocations: 7, Allocation: &api.Answer{Token: "t1", State: api.Accepted, Generation: 7},
		}},
	}
	for s, want := range map[*Survivor]api.AnswerState{{Container: alive}: api.Accepted, nil: api.Ended} {
		r := fresh()
		r.Rebuild(object.Status.Report, s)
		require.NoError(t, r.ApplySpec(object))
		r.ApplyRules()
		require.Equal(t, want, r.Answer.State, "a match outlives a lost checkpoint, but not a reboot")
		require.EqualValues(t, 7, r.Generation)
	}
	object.Status.PodUID = "earlier"
	require.False(t, fresh().AcceptedInUnit(object), "an earlier pod's answer is not this one's")
}

func TestUnitsUserData(t *testing.T) {
	value := &runtime.RawExtension{Raw: []byte("1")}
	for name, c := range map[string]struct {
		data api.UserData
		want string
	}{
		"value":   {api.UserData{Value: value}, "1"},
		"text":    {api.UserData{Text: "2"}, "2"},
		"both":    {api.UserData{Value: value, Text: "2"}, "0"},
		"garbled": {api.UserData{Text: "{"}, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := serving(func(r *Record) { r.Spec.UserData = "0" })
			dataErr := r.ApplySpec(&api.Unit{Spec: api.UnitSpec{UserData: c.data}})
			require.Equal(t, c.want, r.Spec.UserData)
			require.Equal(t, c.want == "0", dataErr != nil)
		})
	}
}

func TestAMatchKeepsUserDataThatANewLimitRefuses(t *testing.T) {
	deep := strings.Repeat("[", api.MaxUserDataDepth+1) + strings.Repeat("]", api.MaxUserDataDepth+1)
	r := serving(accepted, func(r *Record) { r.Spec.Offer.Name, r.Spec.Offer.UserData = "", deep })
	require.NoError(t, r.ApplySpec(&api.Unit{Spec: api.UnitSpec{Allocation: &api.Offer{Token: "t1", UserData: api.UserData{Text: deep}}}}))
	require.Equal(t, deep, string(r.View("").UserData))

	al := offerOf("match", "t1")
	al.Spec.Text, al.Status.Phase = deep, api.Allocated
	require.Error(t, r.ApplyAllocations([]*api.Allocation{al}, noon))
	require.Equal(t, deep, string(r.View("").UserData))
}
