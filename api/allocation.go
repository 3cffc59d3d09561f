package api

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Allocation takes one free unit. Deleting it releases the unit, and it goes away when the unit ends.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=zaroz
// +kubebuilder:validation:XValidation:rule="has(self.spec.id) || size(self.metadata.name) <= 128",message="metadata.name serves as the id, which has at most 128 bytes: shorten it, or set spec.id"
// +kubebuilder:printcolumn:name=Workload,type=string,JSONPath=`.spec.workload`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Unit,type=string,JSONPath=`.status.unit`
// +kubebuilder:printcolumn:name=Host,type=string,JSONPath=`.status.publicEndpoints[0].host`
// +kubebuilder:printcolumn:name=Port,type=integer,JSONPath=`.status.publicEndpoints[0].port`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=ID,type=string,JSONPath=`.spec.id`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`,priority=1
type Allocation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AllocationSpec `json:"spec"`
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

// AllocationSpec says which units the allocation can take.
//
// +kubebuilder:validation:XValidation:rule="has(self.id) == has(oldSelf.id) && has(self.key) == has(oldSelf.key) && has(self.selector) == has(oldSelf.selector)",message="id, key and selector cannot be changed: delete the Allocation and create another"
// +kubebuilder:validation:XValidation:rule="has(self.candidate) || !has(oldSelf.candidate)",message="removing candidate would release the unit: use kubectl apply instead of replace, or delete the Allocation"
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

	UserData `json:",inline"`

	// Expires is set on an allocation that came over HTTPS. If it is still Pending by then, its request
	// is gone, and it is deleted.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	Expires *metav1.MicroTime `json:"expires,omitempty"`
	// Candidate is written by the controller. It is in the spec so that the write that creates an Allocation can record
	// the first one.
	Candidate *Candidate `json:"candidate,omitempty"`
}

// Candidate is the one unit that may be offered an allocation.
type Candidate struct {
	Unit string `json:"unit"`
	// Version is the only resourceVersion of the Unit on which the offer may be written. A later version
	// without the offer thus proves that it will never be made, and that another unit can be tried.
	Version string `json:"version"`
	// Token is the offer's.
	Token string `json:"token"`
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	Since metav1.MicroTime `json:"since"`
}

// AllocationStatus is what the unit's node accepted.
type AllocationStatus struct {
	Phase AllocationPhase `json:"phase,omitempty"`
	// Message says what a Pending allocation waits for.
	Message         string           `json:"message,omitempty"`
	Unit            string           `json:"unit,omitempty"`
	Generation      int64            `json:"generation,omitempty"`
	AllocatedAt     *metav1.Time     `json:"allocatedAt,omitempty"`
	PrivateName     string           `json:"privateName,omitempty"`
	PublicEndpoints []PublicEndpoint `json:"publicEndpoints,omitempty"`
	// Conditions has Allocated, for kubectl wait.
	//
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AllocationPhase says whether a node has accepted.
//
// +kubebuilder:validation:Enum=Pending;Allocated
type AllocationPhase string

// The phases of an allocation.
const (
	Pending   AllocationPhase = "Pending"
	Allocated AllocationPhase = "Allocated"
)
