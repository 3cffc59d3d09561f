package api

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Allocation takes one free unit for a match. Deleting it releases the unit, and it goes away when the match ends.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=zaroz
// +kubebuilder:validation:XValidation:rule="has(self.spec.id) || size(self.metadata.name) <= 128",message="metadata.name serves as the id, which has at most 128 bytes: shorten it, or set spec.id"
// +kubebuilder:validation:XValidation:rule="has(self.spec.id) ? (has(oldSelf.spec.id) || self.spec.id == self.metadata.name) : (!has(oldSelf.spec.id) || oldSelf.spec.id == self.metadata.name)",message="id cannot be changed: delete the Allocation and create another"
// +kubebuilder:validation:XValidation:rule="has(self.spec.candidate) || !has(oldSelf.spec.candidate) || !has(oldSelf.status) || !has(oldSelf.status.unit)",message="removing candidate would release the unit: use kubectl apply instead of replace, or delete the Allocation"
// +kubebuilder:selectablefield:JSONPath=`.spec.id`
// +kubebuilder:selectablefield:JSONPath=`.spec.candidate.node`
// +kubebuilder:selectablefield:JSONPath=`.status.unit`
// +kubebuilder:printcolumn:name=Workload,type=string,JSONPath=`.spec.workload`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Unit,type=string,JSONPath=`.status.unit`
// +kubebuilder:printcolumn:name=Host,type=string,JSONPath=`.status.publicEndpoints[0].host`
// +kubebuilder:printcolumn:name=Port,type=integer,JSONPath=`.status.publicEndpoints[0].port`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=ID,type=string,JSONPath=`.spec.id`,priority=1
// +kubebuilder:printcolumn:name=Revision,type=integer,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
type Allocation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which units the allocation can take, and what their program gets.
	Spec AllocationSpec `json:"spec"`
	// Status says which unit it has, and how its match ended.
	// +kubebuilder:default={phase: Pending}
	// +optional
	Status AllocationStatus `json:"status,omitzero"`

	// Fault says what could not be read. The rest of the object is as stored.
	Fault string `json:"-"`
}

// AllocationList is a list of Allocations.
//
// +kubebuilder:object:root=true
type AllocationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Allocation `json:"items"`
}

// MaxID is the most bytes in an allocation's id.
const MaxID = 128

// ID is what the unit reads in allocation.json.
func (a *Allocation) ID() string { return cmp.Or(a.Spec.ID, a.Name) }

// Offered reports whether the Allocation waits for the answer of its candidate's node.
func (a *Allocation) Offered() bool {
	return a.Spec.Candidate != nil && a.Pending() && a.Status.Declined != a.Spec.Candidate.Token
}

// Pending reports whether the Allocation has yet to get a unit.
func (a *Allocation) Pending() bool { return cmp.Or(a.Status.Phase, Pending) == Pending }

// Roster returns the user data that the match has now, or nil.
func (a *Allocation) Roster() []byte {
	if a.Status.UserData != "" {
		return []byte(a.Status.UserData)
	}
	return a.Spec.JSON()
}

// DropUserData removes each copy of the user data, which can be large.
func (a *Allocation) DropUserData() {
	a.Spec.UserData, a.Status.UserData = UserData{}, ""
	if a.Spec.Backfill != nil {
		a.Spec.Backfill.UserData = UserData{}
	}
}

// MaxSelectors is the most selectors that an Allocation can have.
const MaxSelectors = 16

// AllocationSpec says which units the allocation can take.
//
// +kubebuilder:validation:XValidation:rule="has(self.key) == has(oldSelf.key) && has(self.selector) == has(oldSelf.selector) && has(self.selectors) == has(oldSelf.selectors) && has(self.join) == has(oldSelf.join)",message="key, selector, selectors and join cannot be changed: delete the Allocation and create another"
// +kubebuilder:validation:XValidation:rule="!has(self.selector) || !has(self.selectors)",message="set selector or selectors, not both"
type AllocationSpec struct {
	// Workload is a Workload's name, or the label zaroz.dev/workload of other pods.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="workload cannot be changed"
	Workload string `json:"workload"`
	// ID is unique in the namespace. The default is the Allocation's name.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 128",message="id has at most 128 bytes"
	// +kubebuilder:validation:XValidation:rule="self != '.' && self != '..'",message="id cannot be . or .., which no URL's path can hold"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="id cannot be changed"
	ID string `json:"id,omitempty"`
	// Key asks for one unit by name. A request unit can be allocated only in this way.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="key cannot be changed"
	Key string `json:"key,omitempty"`
	// Selector is matched against the labels of Units.
	//
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="selector cannot be changed"
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in ['In', 'NotIn', 'Exists', 'DoesNotExist'])",message="operator must be In, NotIn, Exists or DoesNotExist"
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Selectors takes the place of Selector. They are tried in order, and an empty one matches any unit.
	//
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="selectors cannot be changed"
	Selectors []metav1.LabelSelector `json:"selectors,omitempty"`
	// Join looks for a running match that still accepts players before it takes a free unit. If there is one, the
	// phase becomes Joined, and status.joined has its id.
	//
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="join cannot be changed"
	Join bool `json:"join,omitempty"`

	// An edit of the user data gives a running match a new roster, whether its unit is full or not.
	UserData `json:",inline"`

	// Backfill asks the node to give the running match a new roster, on conditions. It answers in status.backfills.
	Backfill *Backfill `json:"backfill,omitempty"`

	// Expires is set by the controller on an allocation that came over HTTPS. If it is still Pending by then, its
	// request is gone, and it is deleted.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	Expires *metav1.MicroTime `json:"expires,omitempty"`
	// Candidate is the controller's offer to one unit. It is in the spec so that the write that creates an Allocation
	// can make the first one.
	Candidate *Candidate `json:"candidate,omitempty"`
}

// Choices returns the selectors to try. There is at least one.
func (s *AllocationSpec) Choices() []metav1.LabelSelector {
	if len(s.Selectors) > 0 {
		return s.Selectors
	}
	return []metav1.LabelSelector{*cmp.Or(s.Selector, &metav1.LabelSelector{})}
}

// Backfill is a request to the node of a running match. Without user data it only joins the match: the unit's idle is
// forgotten, and the roster stays.
type Backfill struct {
	// ID is any text that differs from that of the earlier requests. The node's answer repeats it.
	//
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// IfAccepting has the node refuse if the unit is full, or takes no new players for another reason.
	IfAccepting bool `json:"ifAccepting,omitempty"`
	// Revision has the node refuse unless the match's roster still has this revision.
	//
	// +kubebuilder:validation:Minimum=1
	Revision int64 `json:"revision,omitempty"`

	UserData `json:",inline"`
}

// Judge decides on the request for a match that has a roster at a revision. data is the request's, as Compact returns
// it. A repeat is accepted, and must change nothing.
func (b *Backfill) Judge(data, roster string, revision int64, accepting bool) (result BackfillResult, repeat bool) {
	current := b.Revision == 0 || b.Revision == revision
	switch {
	case data != "" && data == roster && (current || b.Revision == revision-1):
		return BackfillAccepted, true // The first try may be what has filled the unit.
	case b.IfAccepting && !accepting:
		return BackfillFull, false
	case !current:
		return BackfillConflict, false
	}
	return BackfillAccepted, false
}

// Candidate is the one unit that may accept an allocation. Its node answers in the Allocation's status, with a write
// that fails if the Allocation has changed meanwhile.
type Candidate struct {
	// Unit is the unit's name.
	Unit string `json:"unit"`
	// Node is the unit's node. Only its agent may answer.
	Node string `json:"node,omitempty"`
	// PodUID is the pod that the offer is for.
	PodUID types.UID `json:"podUID,omitempty"`
	// Token is new for each offer, also when one allocation is offered to one unit twice.
	Token string `json:"token"`
	// Since is when the offer was made. A node declines an offer that is left over from before an outage.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	Since metav1.MicroTime `json:"since"`
	// Restored says that the unit already runs this match, whose Allocation was lost. The node accepts only if it does.
	Restored bool `json:"restored,omitempty"`
	// Version is set by the first release, which wrote its offers into the Unit, and only at this resourceVersion.
	Version string `json:"version,omitempty"`
}
