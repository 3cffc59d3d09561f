package node

import (
	"net/netip"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// record is all that the agent knows of one unit, and is the unit's checkpoint. What the datapath, the
// files and the Unit object show is a function of it. Its slices, maps and pointers are replaced and
// never edited, so a shallow copy is a snapshot.
type record struct {
	Pod       pod             `json:"pod"`
	Orders    orders          `json:"orders"`
	Signals   unitdir.Signals `json:"signals"`
	Container container       `json:"container"`
	Public    []publicPort    `json:"public,omitempty"`
	// Drain is the notice that the program was given. It is never taken back.
	Drain api.DrainReason `json:"drain,omitempty"`
	// Pledge is made before an acceptance is sent, and Answer is set once the Unit object holds it.
	Pledge     pledge      `json:"pledge,omitzero"`
	Answer     *api.Answer `json:"answer,omitempty"`
	Generation int64       `json:"generation,omitempty"`
}

// orders is what the Unit object asks for.
type orders struct {
	Origin   api.Origin        `json:"origin,omitempty"`
	Workload string            `json:"workload,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	UserData string            `json:"user_data,omitempty"`
	Offer    *offer            `json:"offer,omitempty"`
	Drain    *api.Drain        `json:"drain,omitempty"`
	// Deadline is when that drain ends in SIGTERM at the latest.
	Deadline time.Time `json:"deadline,omitzero"`
}

type offer struct {
	Token    string    `json:"token"`
	ID       string    `json:"id"`
	PodUID   types.UID `json:"pod_uid"`
	UserData string    `json:"user_data,omitempty"`
	// Unfit is set if the user data cannot be delivered.
	Unfit bool `json:"unfit,omitempty"`
}

// pledge ties an allocation to the process that was free when the node accepted it.
type pledge struct {
	Container string    `json:"container"`
	At        time.Time `json:"at"`
}

// container is the runtime's word on the unit's newest container.
type container struct {
	ID      string         `json:"id,omitempty"`
	Created time.Time      `json:"created,omitzero"`
	State   containerState `json:"state,omitempty"`
	Addrs   []netip.Addr   `json:"addrs,omitempty"`
	// Cleared is set once the signals of an exited container have been forgotten.
	Cleared bool `json:"cleared,omitempty"`
	// Unreported is set if the API server was away before it had heard of this container.
	Unreported bool `json:"unreported,omitempty"`
}

type containerState string

const (
	created containerState = "created"
	running containerState = "running"
	exited  containerState = "exited"
)

// settle draws the conclusions from a change.
func (r *record) settle() {
	if r.Answer != nil && (r.Orders.Offer == nil || r.Orders.Offer.Token != r.Answer.Token) {
		r.Answer = nil
	}
	if r.allocated() && (!r.running() || r.Container.ID != r.Pledge.Container) {
		ended := *r.Answer
		ended.State = api.Ended
		r.Answer = &ended
	}
	if r.Drain == "" && r.obeys(r.Orders.Drain) {
		r.Drain = r.Orders.Drain.Reason
	}
	if r.Drain == "" {
		r.Drain = r.Pod.Leaving
	}
}

func (r *record) obeys(d *api.Drain) bool {
	if d == nil || d.PodUID != r.Pod.UID {
		return false
	}
	if d.If == nil {
		return true
	}
	var token string
	if r.taken() {
		token = r.Orders.Offer.Token
	}
	now := r.activity()
	return token == d.IfAllocation && now.Activity == d.If.Activity && now.ActivitySince.Equal(d.If.ActivitySince)
}

func (r *record) running() bool { return r.Container.State == running }

// finished says that the pod will run no more.
func (r *record) finished() bool { return (r.Pod.Ended || r.Pod.Gone) && !r.running() }

func (r *record) allocated() bool { return r.Answer != nil && r.Answer.State == api.Accepted }

func (r *record) offered() bool { return r.Orders.Offer != nil && r.Answer == nil }

// taken counts an open offer too, since its acceptance may be on the way to the API server.
func (r *record) taken() bool { return r.allocated() || r.offered() }

func (r *record) ready() bool {
	return r.running() && (r.Signals.Ready || !r.Pod.Gated) && r.podReady()
}

// podReady is the kubelet's part of readiness.
func (r *record) podReady() bool {
	switch {
	case r.Pod.Gated && !r.Pod.Probed:
		return true
	case r.Pod.ContainerID == r.Container.ID:
		return r.Pod.ContainersReady
	default:
		// The kubelet's verdict is on an earlier container. Wait for the next, unless none can come.
		return r.Container.Unreported && (r.Pod.Gated || !r.Pod.Probed || r.Pod.ContainersReady)
	}
}

// outOfSet says why the unit gets no new flow, or nothing if it does get them.
func (r *record) outOfSet() api.Reason {
	said := r.Signals.OutOfSet(unitdir.View{Drain: string(r.Drain)}, r.Pod.Gated)
	switch {
	case said == unitdir.ReasonShutDown, said == unitdir.ReasonDraining:
	case !r.running() || r.Pod.Ended:
		return api.ReasonNotRunning
	case said != unitdir.ReasonWaitingForReady && !r.podReady():
		return api.ReasonPodNotReady
	}
	return api.Reason(said)
}

// accepts says whether the node takes the open offer.
func (r *record) accepts() bool {
	o := r.Orders.Offer
	return o.PodUID == r.Pod.UID && !o.Unfit && !r.Pod.Broken && r.outOfSet() == "" && r.Signals.NotFree(r.view(""), r.Pod.Gated) == ""
}

// quiet says that SIGTERM would cut no match. players is nil where the node cannot tell.
func (r *record) quiet(players *int32) bool {
	switch {
	case r.taken():
		return false
	case !r.running(), r.Signals.Activity == unitdir.Idle:
		return true
	}
	return !r.Signals.Full && !r.Signals.SaidBusy && players != nil && *players == 0
}

// stake is what the end of a pod would cost.
type stake int

const (
	nothingAtStake stake = iota
	playersAtStake       // there are players, or may be
	matchAtStake         // the unit is allocated, busy or full
)

// stake counts the players of an idle unit too: it may be about to say busy.
func (r *record) stake(players *int32) stake {
	switch {
	case r.running() && (r.allocated() || r.Signals.Activity == unitdir.Busy || r.Signals.Full && r.Signals.Activity != unitdir.Idle):
		return matchAtStake
	case !r.quiet(players), players != nil && *players > 0:
		return playersAtStake
	}
	return nothingAtStake
}
