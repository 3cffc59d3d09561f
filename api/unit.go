package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Unit is the cluster's record of one unit. It is named like its pod.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=zaroz
// +kubebuilder:validation:XValidation:rule="self.spec.origin == 'pod' || self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')",message="metadata.name is the unit's host name: use at most 63 lower-case letters, digits and dashes"
// +kubebuilder:selectablefield:JSONPath=`.status.allocation.id`
// +kubebuilder:selectablefield:JSONPath=`.spec.node`
// +kubebuilder:selectablefield:JSONPath=`.spec.stopped`
// +kubebuilder:printcolumn:name=Node,type=string,JSONPath=`.status.node`
// +kubebuilder:printcolumn:name=Ready,type=boolean,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name=Accepting,type=boolean,JSONPath=`.status.accepting`
// +kubebuilder:printcolumn:name=Activity,type=string,JSONPath=`.status.activity`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Players,type=integer,JSONPath=`.status.players`,priority=1
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`,priority=1
// +kubebuilder:printcolumn:name=Origin,type=string,JSONPath=`.spec.origin`,priority=1
// +kubebuilder:printcolumn:name=Revision,type=string,JSONPath=`.spec.revision`,priority=1
// +kubebuilder:printcolumn:name=Allocation,type=string,JSONPath=`.status.allocation.id`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
type Unit struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what users and the controller want of the unit.
	Spec UnitSpec `json:"spec"`
	// Status is what the unit's agent and the controller know of it.
	//
	// +kubebuilder:default={phase: Starting}
	// +optional
	Status UnitStatus `json:"status,omitzero"`

	// Fault says what could not be read. The rest of the object is as stored.
	Fault string `json:"-"`
}

// Claim returns the allocation that holds the unit, or nil. Its match may have ended, but it has not been released.
func (u *Unit) Claim() *Offer {
	a, run := u.Status.Allocation, u.Spec.LastRun
	if a == nil || a.Name == "" || a.Token == u.Spec.Released || run != nil && run.PodUID == u.Status.PodUID {
		return u.Spec.Allocation
	}
	return &Offer{Token: a.Token, Name: a.Name, ID: a.ID, PodUID: u.Status.PodUID, Since: a.Since}
}

// AnswerTo returns what the node reports of the offer with that token, or nil.
func (u *Unit) AnswerTo(token string) *Answer {
	if answer := u.Status.Allocation; answer != nil && answer.Token == token {
		return answer
	}
	return nil
}

// AnswerToOffer returns the node's answer to the offer in the spec. It returns nil if there is no offer, if the
// node has not answered yet, or if the status still holds the answer to an earlier offer.
func (u *Unit) AnswerToOffer() *Answer {
	if u.Spec.Allocation == nil {
		return nil
	}
	return u.AnswerTo(u.Spec.Allocation.Token)
}

// DropUserData removes the user data of the Unit and of its offer, which can be large.
func (u *Unit) DropUserData() {
	u.Spec.UserData = UserData{}
	if u.Spec.Allocation != nil {
		u.Spec.Allocation.UserData = UserData{}
	}
}

// UnitList is a list of Units.
//
// +kubebuilder:object:root=true
type UnitList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Unit `json:"items"`
}

// Origin says who made a unit.
//
// +kubebuilder:validation:Enum=pod;pool;request
type Origin string

// The origins.
const (
	OriginPod     Origin = "pod"     // a pod that Zaroz did not create; its agent creates the Unit
	OriginPool    Origin = "pool"    // kept by a Workload
	OriginRequest Origin = "request" // asked for by key
)

// UnitSpec is what users and the controller want of a unit.
//
// +kubebuilder:validation:XValidation:rule="self.origin == 'pod' || (has(self.workload) && size(self.workload) > 0)",message="name the Workload whose template the unit runs",fieldPath=".workload"
// +kubebuilder:validation:XValidation:rule="self.origin == 'pod' || !has(self.workload) || !has(oldSelf.workload) || self.workload == oldSelf.workload",message="workload cannot be changed",fieldPath=".workload"
// +kubebuilder:validation:XValidation:rule="has(self.node) || !has(oldSelf.node)",message="this would remove what the controller keeps in the spec: use kubectl apply instead of replace",fieldPath=".node"
type UnitSpec struct {
	// Origin says who made the unit: a request by key, a Workload's pool, or the agent for any other pod.
	//
	// +kubebuilder:default=request
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="origin cannot be changed"
	Origin Origin `json:"origin,omitempty"`
	// Workload names the Workload whose template the unit runs. For origin pod it is the label zaroz.dev/workload.
	//
	// +kubebuilder:validation:MaxLength=63
	Workload string `json:"workload,omitempty"`

	// Node is where the unit's pod is bound. Only that node's agent may write the Unit. The controller
	// sets it, or for origin pod the agent.
	Node string `json:"node,omitempty"`

	// Revision is that of the Workload's template which the unit's pod runs, or is to run. The controller sets it.
	Revision string `json:"revision,omitempty"`

	UserData `json:",inline"`

	// Stopped drains the unit with the reason stop. Set back to false, it starts again under its key.
	Stopped bool `json:"stopped,omitempty"`
	// RequestedAt is when the unit was last asked for by key. Its idle time counts from then at the earliest.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	RequestedAt *metav1.MicroTime `json:"requestedAt,omitempty"`
	// RestartAfter is the pod that was already ending when the unit was asked for. The unit gets a new pod after that
	// one.
	RestartAfter types.UID `json:"restartAfter,omitempty"`
	// Allocation is the offer of a match that the first release began. Taking it away releases the unit.
	Allocation *Offer `json:"allocation,omitempty"`
	// Released is the token of a match whose Allocation was deleted. The node gives up a match only when it is told to,
	// here or in the Allocation, because an Allocation can also vanish with its CRD.
	Released string `json:"released,omitempty"`
	// Drain is the controller's request to drain.
	Drain *Drain `json:"drain,omitempty"`
	// LastRun is the controller's record of the last pod that ended. It is in the spec so that one write
	// sets both it and Stopped, and a start that follows cannot be overwritten.
	LastRun *Run `json:"lastRun,omitempty"`
}

// Run is how one pod of a Workload's unit ended.
type Run struct {
	// PodUID is the pod that ended.
	PodUID types.UID `json:"podUID"`
	// Phase is Stopped or Failed.
	Phase Phase `json:"phase"`
	// Message gives the exit code or another cause.
	Message string `json:"message,omitempty"`
	// At is when the controller saw the end.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`
	At metav1.Time `json:"at"`
	// Early says that it ended by itself soon after its start, which slows its replacement down.
	Early bool `json:"early,omitempty"`
	// Moved says that a request unit had to leave its node, and starts again by itself.
	Moved bool `json:"moved,omitempty"`
	// Refused says that the kubelet did not admit the pod, or that its node had no public ports for it.
	Refused bool `json:"refused,omitempty"`
	// Crashes counts how many of a request unit's pods have failed in a row, under the Workload's restart: onFailure.
	Crashes int32 `json:"crashes,omitempty"`
}

// Offer names the allocation that holds a unit.
type Offer struct {
	// Token is new for each offer, also when one allocation is offered to one unit twice.
	Token string `json:"token"`
	// Name is the Allocation object's.
	Name string `json:"name"`
	// ID is what the program reads in allocation.json.
	ID string `json:"id"`
	// PodUID is the pod that the offer is for.
	PodUID types.UID `json:"podUID"`
	// Since is a time at which the Allocation existed.
	//
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	Since metav1.MicroTime `json:"since,omitzero"`

	UserData `json:",inline"`
}

// DrainReason is what a draining unit reads in state.json.
//
// +kubebuilder:validation:Enum=stop;destroy;replace;scale_down
type DrainReason string

// The reasons to drain.
const (
	DrainStop      DrainReason = "stop"
	DrainDestroy   DrainReason = "destroy"
	DrainReplace   DrainReason = "replace"
	DrainScaleDown DrainReason = "scale_down"
)

// Drain asks a unit's node to give the drain notice. The node confirms in status.drainReason, and a
// notice that was given stands for the rest of the pod's life.
type Drain struct {
	// Reason is what the program reads in state.json.
	Reason DrainReason `json:"reason"`
	// PodUID is the pod to drain, so that a unit that starts again does not inherit the request.
	PodUID types.UID `json:"podUID"`
	// Since is when drainTimeout began to run.
	//
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	Since metav1.MicroTime `json:"since,omitzero"`
	// Latest cuts drainTimeout short, on a node whose end has been announced.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`
	Latest *metav1.Time `json:"latest,omitempty"`
	// Failure says what is wrong with a unit that is replaced because it cannot work.
	Failure string `json:"failure,omitempty"`
	// ForIdle is set once the node has obeyed a drain that idleAction asked for.
	ForIdle bool `json:"forIdle,omitempty"`
	// If makes the request depend on what the controller saw, which may be stale: the node obeys only
	// while the unit's activity is still this, and its allocation is still IfAllocation.
	If *ActivityState `json:"if,omitempty"`
	// IfAllocation is the token of the accepted offer, or empty for an unallocated unit.
	IfAllocation string `json:"ifAllocation,omitempty"`
}
