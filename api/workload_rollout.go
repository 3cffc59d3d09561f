package api

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout says how units of a new template replace the old ones. Its defaults are in its methods.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxSurge) || !has(self.maxUnavailable) || !string(self.maxSurge).startsWith('0') || !string(self.maxUnavailable).startsWith('0')",message="maxSurge and maxUnavailable cannot both be 0, or no unit could be replaced; to pause a rollout, set limit: 0%"
type Rollout struct {
	// MaxSurge is how many extra units may run: a number, or a percentage of the pool's size, rounded up. With 0, an
	// old unit ends before its successor starts. The default is 25%.
	//
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0 to 1000000 without quotes, or a whole percentage up to 100%"
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// MaxUnavailable is how many free old units may make room while a new one fits no node or quota, or under
	// maxSurge 0. It is a number, or a percentage of the pool's size, rounded down to no less than 1. The default is 1.
	//
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0 to 1000000 without quotes, or a whole percentage up to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// MinReadyTime is how long a new unit must have been ready before it replaces an old one. The default is 10s.
	//
	// +kubebuilder:validation:XValidation:rule="type(self) == int || self != 'never'",message="must be a duration; to pause a rollout, set limit: 0%"
	MinReadyTime Timeout `json:"minReadyTime,omitempty"`
	// Limit is the greatest share of the units, and of the allocations, that gets the new template. The pool grows
	// with the old one. 10% is a canary, and 0% a pause. The default is 100%.
	//
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self == 0 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a whole percentage from 0% to 100%, such as 10%"
	Limit *intstr.IntOrString `json:"limit,omitempty"`
	// Allocated says what a rollout does with an old unit that is allocated. With drain, the default, the unit gets the
	// notice like any other. With keep, it gets none until it is released.
	Allocated AllocatedPolicy `json:"allocated,omitempty"`
}

// Surge returns what maxSurge comes to in a pool of that size.
func (r *Rollout) Surge(size int) int { return scaled(r.MaxSurge, "25%", max(size, 1), true) }

// Unavailable returns what maxUnavailable comes to in a pool of that size.
func (r *Rollout) Unavailable(size int) int {
	return max(scaled(r.MaxUnavailable, "1", size, false), min(1, scaled(r.MaxUnavailable, "1", 100, false)))
}

// Percent returns the limit, from 0 to 100.
func (r *Rollout) Percent() int { return scaled(r.Limit, "100%", 100, false) }

// ReadyTime returns minReadyTime.
func (r *Rollout) ReadyTime() time.Duration {
	d, _ := r.MinReadyTime.Or(10 * time.Second)
	return d
}

// scaled returns a number as it is, and a percentage as that share of total. Nil stands for fallback.
func scaled(value *intstr.IntOrString, fallback string, total int, roundUp bool) int {
	// The CRD refuses any text that is no percentage.
	n, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.Parse(fallback)), total, roundUp)
	return n
}

// AllocatedPolicy is what a rollout does with allocated units.
//
// +kubebuilder:validation:Enum=drain;keep
type AllocatedPolicy string

// The policies.
const (
	DrainAllocated AllocatedPolicy = "drain"
	KeepAllocated  AllocatedPolicy = "keep"
)

// RolloutStatus is what the controller has to remember of a rollout.
type RolloutStatus struct {
	// Share is the percentage of allocations that prefer the new template: the limit once it is proven, and else 0.
	Share int32 `json:"share"`
	// Proven says that a new unit has been ready for minReadyTime. Until then, the pool is refilled and grows with the
	// last template that worked.
	Proven bool `json:"proven,omitempty"`
	// Stall says why the rollout stands.
	Stall *Stall `json:"stall,omitempty"`
	// Room names the old units that were given up under maxUnavailable, until a new one has taken their place.
	Room *Room `json:"room,omitempty"`
	// BackOff holds back units of the last template that worked, after those ended early too.
	BackOff *BackOff `json:"backOff,omitempty"`
}

// Stall is why a rollout stands.
type Stall struct {
	// Reason is Crashing, NeverReady, NeverStarts or NoRoom.
	Reason string `json:"reason"`
	// Message says what became of a new unit.
	Message string `json:"message"`
	// Unit is the name of that unit, if it has ended.
	Unit string `json:"unit,omitempty"`
	// At is when a new unit last failed, or when the rollout stalled for another cause.
	At metav1.Time `json:"at"`
	// MaxUnavailable is set if giving up so many old units made no room. The rollout goes on if it is raised.
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`
}

// The reasons of a Stall, and of ConditionStalled.
const (
	StallCrashing    = "Crashing"    // new units end soon after their start
	StallNeverReady  = "NeverReady"  // they miss startTimeout
	StallNeverStarts = "NeverStarts" // their pods are refused, fit no node, or cannot start their containers
	StallNoRoom      = "NoRoom"      // they find no room, although old units were given up for them
)

// Room is what a rollout has given up for new units.
type Room struct {
	// Units are the names of the old units.
	//
	// +listType=atomic
	Units []string `json:"units"`
	// AskedAt is when they were asked to drain.
	//
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$`
	AskedAt metav1.MicroTime `json:"askedAt"`
	// FreedAt is when the last of them had ended.
	FreedAt *metav1.Time `json:"freedAt,omitempty"`
}

// GoodTemplate is a template that has worked, kept so that a pool can start units from it after an edit.
type GoodTemplate struct {
	// Revision is the label zaroz.dev/revision of its pods.
	Revision string `json:"revision"`
	// TemplateHash is what status.templateHash was for it.
	TemplateHash string `json:"templateHash"`
	// Since is when it was found to work.
	Since metav1.Time `json:"since"`
	// Spec holds the fields of the Workload's spec that shape a pod, as JSON.
	Spec string `json:"spec"`
}
