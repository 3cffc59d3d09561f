package api

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// UnitStatus has two writers. The agent writes the fields of Report and the controller the others, and neither touches
// the other's.
type UnitStatus struct {
	// Phase is where the unit is in its life.
	Phase Phase `json:"phase,omitempty"`
	// Message says why the unit has no pod, or how its last one ended.
	Message string `json:"message,omitempty"`
	// DrainDeadline is when a draining unit gets SIGTERM at the latest.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`
	DrainDeadline *metav1.Time `json:"drainDeadline,omitempty"`
	// ReadySince is when the controller saw a pool unit become ready. A rollout's minReadyTime counts from then.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	ReadySince *metav1.MicroTime `json:"readySince,omitempty"`

	Report `json:",inline"`
}

// Phase is where a unit is in its life.
//
// +kubebuilder:validation:Enum=Starting;Running;Draining;Stopped;Failed
type Phase string

// The phases.
const (
	PhaseStarting Phase = "Starting"
	PhaseRunning  Phase = "Running"
	PhaseDraining Phase = "Draining"
	PhaseStopped  Phase = "Stopped"
	PhaseFailed   Phase = "Failed"
)

// Live reports whether a unit in this phase has a pod that has started and is not yet known to have ended.
func (p Phase) Live() bool { return p == PhaseRunning || p == PhaseDraining }

// Report is what the unit's agent knows. It counts only while PodUID is the unit's present pod.
type Report struct {
	// Node is the node whose agent reports.
	Node string `json:"node,omitempty"`
	// PodUID is the pod that the agent's fields are about.
	PodUID types.UID `json:"podUID,omitempty"`
	// Ready says that the unit can take players.
	//
	// +optional
	Ready bool `json:"ready"`
	// Accepting is false while the program has said that it is full.
	//
	// +optional
	Accepting bool `json:"accepting"`

	ActivityState `json:",inline"`
	// ActivitySource is traffic while the unit's players decide its activity, and is absent while its program does.
	ActivitySource ActivitySource `json:"activitySource,omitempty"`

	// Shutdown says that the program has sent shutdown.
	Shutdown bool `json:"shutdown,omitempty"`
	// PublicEndpoints are the ports of the node that lead to this unit.
	PublicEndpoints []PublicEndpoint `json:"publicEndpoints,omitempty"`
	// Passthrough says that the node leads each public port to the same number in the pod.
	Passthrough bool `json:"passthrough,omitempty"`
	// PortFault says why the unit lacks public ports. Its containers then do not start, or it is out of the set.
	PortFault string `json:"portFault,omitempty"`
	// PrivateName is the unit's DNS name, if its pod has one.
	PrivateName string `json:"privateName,omitempty"`
	// InSet says whether the unit gets new flows.
	//
	// +optional
	InSet bool `json:"inSet"`
	// Reason says why the unit is not in the set.
	Reason Reason `json:"reason,omitempty"`
	// DrainReason is set once the program has been given the drain notice.
	DrainReason DrainReason `json:"drainReason,omitempty"`
	// Quiet says that SIGTERM would interrupt no match. If DrainReason is set, the node judged that after the notice.
	Quiet bool `json:"quiet,omitempty"`
	// Players counts the flows that the node takes for players. It is absent where the node cannot tell.
	Players *int32 `json:"players,omitempty"`
	// Fault says why the node cannot bring the unit's files or checkpoint up to date.
	Fault string `json:"fault,omitempty"`
	// WatchesAllocations says that the node's agent answers offers in Allocations. That of the first release does not.
	WatchesAllocations bool `json:"watchesAllocations,omitempty"`
	// Allocation is the unit's match. It goes away when the node has released the unit.
	Allocation *Answer `json:"allocation,omitempty"`
	// Allocations counts the allocations that this unit has accepted, over all of its pods.
	Allocations int64 `json:"allocations,omitempty"`
}

// AcceptedOffer returns the node's answer while the unit is allocated, and otherwise the zero Answer.
func (r *Report) AcceptedOffer() Answer {
	if r.Allocation == nil || r.Allocation.State != Accepted {
		return Answer{}
	}
	return *r.Allocation
}

// Empty reports whether the node counts the unit's players, and finds none.
func (r *Report) Empty() bool { return r.Players != nil && *r.Players == 0 }

// EmptyAfterNotice reports whether the unit has had its drain notice, and is both quiet and empty.
func (r *Report) EmptyAfterNotice() bool { return r.DrainReason != "" && r.Quiet && r.Empty() }

// ActivityState is whether the unit is idle or busy, and since when.
type ActivityState struct {
	// Activity is idle, busy, or absent if neither is known.
	Activity Activity `json:"activity,omitempty"`
	// ActivitySince is when the activity last changed.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	ActivitySince *metav1.MicroTime `json:"activitySince,omitempty"`
}

// Activity is idle, busy, or empty if neither is known.
//
// +kubebuilder:validation:Enum=idle;busy
type Activity string

// The activities.
const (
	Idle Activity = "idle"
	Busy Activity = "busy"
)

// ActivitySource is what makes a unit idle or busy.
//
// +kubebuilder:validation:Enum=signal;traffic
type ActivitySource string

// The sources.
const (
	ActivityBySignal  ActivitySource = "signal"  // its program
	ActivityByTraffic ActivitySource = "traffic" // its players
)

// Reason says why a unit is out of the set. The first that applies is given.
type Reason string

// The reasons, in that order.
const (
	ReasonShutDown        Reason = "ShutDown"
	ReasonDraining        Reason = "Draining"
	ReasonNotRunning      Reason = "NotRunning"
	ReasonNoPublicPort    Reason = "NoPublicPort"
	ReasonWaitingForReady Reason = "WaitingForReady"
	ReasonPodNotReady     Reason = "PodNotReady"
	ReasonNotAccepting    Reason = "NotAccepting"
)

// PublicEndpoint is a port of the node that leads to one unit, in the set or not.
type PublicEndpoint struct {
	// Name is the container port's.
	Name string `json:"name"`
	// Protocol is TCP or UDP.
	Protocol corev1.Protocol `json:"protocol"`
	// Host is the node's public address or DNS name.
	Host string `json:"host"`
	// Port is the number on the node.
	Port int32 `json:"port"`
}

// Answer is what a node reports of an allocation that it has accepted.
type Answer struct {
	// Token is the offer's.
	Token string `json:"token"`
	// ID is the allocation's.
	ID string `json:"id"`
	// Name is the Allocation object's.
	Name string `json:"name,omitempty"`
	// Since is when that object was created.
	//
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	Since metav1.MicroTime `json:"since,omitzero"`
	// State is Accepted while the match runs, and then Ended.
	State AnswerState `json:"state"`
	// Generation counts the unit's allocations, as in allocation.json.
	Generation int64 `json:"generation,omitempty"`
	// AllocatedAt is when the node accepted.
	AllocatedAt *metav1.Time `json:"allocatedAt,omitempty"`
	// Container is the runtime's id of the container that runs the match.
	Container string `json:"container,omitempty"`
	// Undelivered is set while the node fails to write the match into the unit's files, or if it ended before that.
	Undelivered bool `json:"undelivered,omitempty"`
	// Busy says that the unit has been busy since it was allocated.
	Busy bool `json:"busy,omitempty"`
	// AwaitedSince is since when the match has waited for its players. It goes away at the first player or busy.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	AwaitedSince *metav1.MicroTime `json:"awaitedSince,omitempty"`
	// Reason is released or no-show if the node ended the match while its program still ran.
	Reason EndReason `json:"reason,omitempty"`
}

// AnswerState is what became of an offer.
//
// +kubebuilder:validation:Enum=Accepted;Declined;Ended
type AnswerState string

// The answers.
const (
	Accepted AnswerState = "Accepted"
	// Declined comes only from an agent of the first release. Later ones decline in the Allocation.
	Declined AnswerState = "Declined"
	// Ended follows Accepted when the unit's container exits, or the node ends the match.
	Ended AnswerState = "Ended"
)
