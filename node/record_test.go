package node

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 123456789, time.UTC)

// serving is a unit in the set, after the given changes.
func serving(changes ...func(*record)) *record {
	r := &record{
		Pod:       pod{UID: "p1", Namespace: "games", Name: "arena-0", ContainerID: "c1", ContainersReady: true},
		Container: container{ID: "c1", State: running},
	}
	for _, change := range changes {
		change(r)
		r.settle()
	}
	return r
}

func gated(r *record)     { r.Pod.Gated = true }
func probed(r *record)    { r.Pod.Probed = true }
func failing(r *record)   { r.Pod.ContainersReady = false }
func saysReady(r *record) { r.Signals.Ready = true }
func full(r *record)      { r.Signals.Full = true }
func shutDown(r *record)  { r.Signals.Shutdown = true }
func deleted(r *record)   { r.Pod.Leaving = api.DrainDestroy }
func dead(r *record)      { r.Container.State = exited }
func restarted(r *record) { r.Container = container{ID: "c2", State: running} }
func inOutage(r *record)  { r.Container.Unreported = true }
func idle(r *record)      { r.Signals.Activity, r.Signals.ActivitySince = unitdir.Idle, noon }

func busy(r *record) {
	r.Signals.Activity, r.Signals.ActivitySince, r.Signals.SaidBusy = unitdir.Busy, noon.Add(time.Second), true
}

func offerMade(r *record) {
	r.Orders.Offer = &offer{Token: "t1", ID: "match", PodUID: "p1", UserData: `"roster"`}
}

func accepted(r *record) {
	offerMade(r)
	r.Pledge = pledge{Container: r.Container.ID, At: noon}
	r.Answer = &api.Answer{Token: "t1", ID: "match", State: api.Accepted, Generation: 1, AllocatedAt: &metav1.Time{Time: noon}}
}

type changes = []func(*record)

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
			require.Equal(t, c.want, r.outOfSet())
			require.Equal(t, c.want == "", r.backend().InSet)
			require.Equal(t, c.want == "", r.report("n1", "", nil).InSet)
		})
	}
}

func TestOffers(t *testing.T) {
	for name, c := range map[string]struct {
		changes changes
		want    bool
	}{
		"free":          {nil, true},
		"idle":          {changes{idle}, true},
		"busy":          {changes{busy}, false},
		"full":          {changes{full}, false},
		"draining":      {changes{deleted}, false},
		"not ready":     {changes{gated}, false},
		"dead sidecar":  {changes{func(r *record) { r.Pod.Broken = true }}, false},
		"another pod's": {changes{func(r *record) { r.Pod.UID = "p2" }}, false},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, serving(append(c.changes, offerMade)...).accepts())
		})
	}
}

func TestAllocationEndsWithItsContainer(t *testing.T) {
	for _, end := range (changes{dead, restarted}) {
		r := serving(func(r *record) { r.Pod.UserData = `"lobby"` }, accepted)
		require.Equal(t, json.RawMessage(`"roster"`), r.view("").UserData)
		require.Equal(t, &unitdir.Allocation{ID: "match", AllocatedAt: noon, Generation: 1}, r.view("").Allocation)
		end(r)
		r.settle()
		require.Equal(t, api.Ended, r.Answer.State)
		require.Nil(t, r.view("").Allocation)
		require.Equal(t, json.RawMessage(`"lobby"`), r.view("").UserData)
	}
}

func TestDrainOrders(t *testing.T) {
	order := func(condition *api.ActivityState) func(*record) {
		return func(r *record) { r.Orders.Drain = &api.Drain{Reason: api.DrainScaleDown, PodUID: "p1", If: condition} }
	}
	// As the controller reads it from the API server.
	var sawIdle *api.ActivityState
	data, err := json.Marshal(serving(idle).activity())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &sawIdle))
	later := func(r *record) { r.Signals.ActivitySince = noon.Add(time.Millisecond) }

	for name, c := range map[string]struct {
		changes changes
		want    api.DrainReason
	}{
		"outright":                        {changes{busy, accepted, order(nil)}, api.DrainScaleDown},
		"first reason wins":               {changes{order(nil), deleted}, api.DrainScaleDown},
		"deletion came first":             {changes{deleted, order(nil)}, api.DrainDestroy},
		"never taken back":                {changes{order(nil), func(r *record) { r.Orders.Drain = nil }}, api.DrainScaleDown},
		"for an earlier pod":              {changes{func(r *record) { r.Pod.UID = "p2" }, order(nil)}, ""},
		"still idle":                      {changes{idle, order(sawIdle)}, api.DrainScaleDown},
		"busy at the last":                {changes{idle, busy, order(sawIdle)}, ""},
		"idle again since":                {changes{idle, later, order(sawIdle)}, ""},
		"just allocated":                  {changes{accepted, order(&api.ActivityState{})}, ""},
		"acceptance on its way":           {changes{offerMade, order(&api.ActivityState{})}, ""},
		"idle in the match that was seen": {changes{accepted, idle, order(sawIdle), func(r *record) { r.Orders.Drain.IfAllocation = "t1" }}, api.DrainScaleDown},
		"still silent":                    {changes{order(&api.ActivityState{})}, api.DrainScaleDown},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, serving(c.changes...).Drain) })
	}
}

func TestQuietAndStake(t *testing.T) {
	cleared := func(r *record) { r.Signals.Activity = "" }
	none, some := new(int32(0)), new(int32(3))
	for name, c := range map[string]struct {
		changes changes
		players *int32
		quiet   bool
		stake   stake
	}{
		"empty":               {nil, none, true, nothingAtStake},
		"has players":         {nil, some, false, playersAtStake},
		"cannot be seen":      {nil, nil, false, playersAtStake},
		"unseen, but idle":    {changes{idle}, nil, true, nothingAtStake},
		"idle with players":   {changes{busy, idle}, some, true, playersAtStake},
		"idle, but allocated": {changes{idle, accepted}, none, false, matchAtStake},
		"offered":             {changes{offerMade}, none, false, playersAtStake},
		"busy":                {changes{busy}, none, false, matchAtStake},
		"once said busy":      {changes{busy, cleared}, none, false, playersAtStake},
		"full":                {changes{full}, none, false, matchAtStake},
		"exited":              {changes{busy, accepted, dead}, none, true, nothingAtStake},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.quiet, serving(c.changes...).quiet(c.players))
			require.Equal(t, c.stake, serving(c.changes...).stake(c.players))
		})
	}
}

func TestRecover(t *testing.T) {
	fresh := func() *record {
		return serving(gated, func(r *record) { r.Container = container{} })
	}
	alive := container{ID: "c1", State: running}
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
			r.recover(c.status, &survivor{alive, c.inSet, true})
			require.Equal(t, c.want, r.outOfSet())
		})
	}

	// After a rollback the maps may be new, and then only the status knows.
	for status, want := range map[*api.Report]api.Reason{&open: "", &closed: api.ReasonNotAccepting} {
		r := fresh()
		r.recover(*status, &survivor{container: alive})
		require.Equal(t, want, r.outOfSet())
	}

	object := &api.Unit{
		Spec: api.UnitSpec{Allocation: &api.Offer{Token: "t1", ID: "match", PodUID: "p1"}},
		Status: api.UnitStatus{Report: api.Report{
			PodUID: "p1", Allocations: 7, Allocation: &api.Answer{Token: "t1", State: api.Accepted, Generation: 7},
		}},
	}
	for s, want := range map[*survivor]api.AnswerState{{container: alive}: api.Accepted, nil: api.Ended} {
		r := fresh()
		r.recover(object.Status.Report, s)
		dataErr, offerErr := r.obey(object)
		require.NoError(t, dataErr)
		require.NoError(t, offerErr)
		r.settle()
		require.Equal(t, want, r.Answer.State, "a match outlives a lost checkpoint, but not a reboot")
		require.EqualValues(t, 7, r.Generation)
	}
	object.Status.PodUID = "earlier"
	require.Nil(t, fresh().newAnswer(object), "an earlier pod's answer is not this one's")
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
			r := serving(func(r *record) { r.Orders.UserData = "0" })
			dataErr, _ := r.obey(&api.Unit{Spec: api.UnitSpec{UserData: c.data}})
			require.Equal(t, c.want, r.Orders.UserData)
			require.Equal(t, c.want == "0", dataErr != nil)
		})
	}
}

// The two packages may not import each other.
func TestAPIAndContractAgreeOnUserData(t *testing.T) {
	require.Equal(t, api.MaxUserData, unitdir.MaxUserData)
}

func TestAMatchKeepsARosterThatANewLimitRefuses(t *testing.T) {
	deep := strings.Repeat("[", api.MaxUserDataDepth+1) + strings.Repeat("]", api.MaxUserDataDepth+1)
	r := serving(func(r *record) { r.Orders.Offer = &offer{Token: "t1", UserData: deep} })
	for _, c := range []struct{ token, want string }{{"t1", deep}, {"t2", ""}} {
		_, refused := r.obey(&api.Unit{Spec: api.UnitSpec{Allocation: &api.Offer{Token: c.token, UserData: api.UserData{Text: deep}}}})
		require.Equal(t, c.want, r.Orders.Offer.UserData)
		require.Equal(t, c.want == "", refused != nil)
	}
}
