package api

import (
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Workload keeps a pool of units, and is the template of units that are asked for by key.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:categories=zaroz
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,55}[a-z0-9])?$')",message="metadata.name goes into DNS names: start with a letter, and use at most 57 lower-case letters, digits and dashes"
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.desiredReplicas`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Free,type=integer,JSONPath=`.status.freeReplicas`
// +kubebuilder:printcolumn:name=Allocated,type=integer,JSONPath=`.status.allocatedReplicas`
// +kubebuilder:printcolumn:name=Up-to-date,type=integer,JSONPath=`.status.updatedReplicas`
// +kubebuilder:printcolumn:name=Draining,type=integer,JSONPath=`.status.drainingReplicas`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to run, and how many. An edit of template, readiness, publicPorts or portPolicy starts a rollout.
	Spec WorkloadSpec `json:"spec"`
	// Status describes the pool. Request units are not counted.
	//
	// ---
	// Without the default, kstatus would take a new Workload for ready.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status WorkloadStatus `json:"status,omitzero"`

	// Fault says what could not be read. The rest of the object is as stored.
	Fault string `json:"-"`
}

// WorkloadList is a list of Workloads.
//
// +kubebuilder:object:root=true
type WorkloadList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Workload `json:"items"`
}

// WorkloadSpec says what to run, and how many.
//
// +kubebuilder:validation:XValidation:rule="!has(self.onDemand) || !self.onDemand || has(self.maxReplicas)",message="onDemand needs maxReplicas, or callers could start units without end",fieldPath=".onDemand"
type WorkloadSpec struct {
	// Replicas is the size of the pool, or its least size under spare or onDemand.
	//
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Replicas *int32 `json:"replicas,omitempty"`
	// Spare grows the pool to keep this many units free, beyond one for each caller who waits. A percentage, such as
	// 20%, is of the units in use. It is rounded up, and comes to at least 1.
	//
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^[1-9][0-9]{0,3}%$')",message="must be a number from 0 to 1000000 without quotes, or a whole percentage from 1% on, such as 20%"
	Spare intstr.IntOrString `json:"spare,omitzero"`
	// OnDemand starts a unit for each caller who waits, also without spare, so that a pool can start from nothing. It
	// needs maxReplicas.
	OnDemand bool `json:"onDemand,omitempty"`
	// MaxReplicas caps the pool, also if replicas is higher, as an autoscaler may set it. Draining units and a rollout's
	// surge come on top.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
	// Scheduling, if packed, puts new pods and matches on the fullest nodes and scales down from the emptiest, so that
	// an autoscaler can remove nodes. With spread it is the opposite. Unset, the scheduler places pods as it likes.
	Scheduling Scheduling `json:"scheduling,omitempty"`
	// Rollout says how units of a new template replace the old ones.
	//
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
	// Restart says whether a request unit that has crashed starts again by itself: never, the default, or onFailure.
	// The pause before it does is 1s, and doubles up to 5m.
	Restart Restart `json:"restart,omitempty"`
	// Readiness says when a unit is ready: with signal once its program says so, and with pod once its containers are.
	//
	// +kubebuilder:default=signal
	Readiness Readiness `json:"readiness,omitempty"`
	// Activity says what makes a unit idle or busy. With signal, the default, its program says so. With traffic, the
	// unit is busy while it has players and idle otherwise, until its program says either.
	Activity ActivitySource `json:"activity,omitempty"`
	// IdleAction is what happens to a unit that has been idle for idleTimeout: none, stop or destroy. With release, an
	// allocated unit is released, and runs on for the next match.
	//
	// +kubebuilder:default=none
	IdleAction IdleAction `json:"idleAction,omitempty"`
	// IdleTimeout is how long a unit must be idle before idleAction applies. It may be 0.
	//
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=""
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self == 0",message="a number needs its unit, as in 90s or 5m"
	// +kubebuilder:validation:XValidation:rule="type(self) == int || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$') && duration(self) >= duration('0s')",message="must be a duration such as 90s, 5m or 1h30m"
	IdleTimeout *metav1.Duration `json:"idleTimeout,omitempty"`
	// NoShowTimeout ends an allocation whose unit has had no player and has not said busy for this long. The unit is
	// released under idleAction release, stopped if it is a request unit, and otherwise replaced. The default is never.
	//
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self != 0 : self.matches('[1-9]') || self == 'never'",message="must be more than 0; to wait without end, write never"
	NoShowTimeout Timeout `json:"noShowTimeout,omitempty"`
	// DrainTimeout is how long a draining unit has to finish before it gets SIGTERM: a duration such as 90s, or never.
	//
	// +kubebuilder:default="1h"
	DrainTimeout Timeout `json:"drainTimeout,omitempty"`
	// StartTimeout is how long a pool unit has to become ready, from the start of its container, or never.
	//
	// +kubebuilder:default="30m"
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self != 0 : self.matches('[1-9]') || self == 'never'",message="must be more than 0; to wait without end, write never"
	StartTimeout Timeout `json:"startTimeout,omitempty"`
	// QuietAfter is how long a UDP player counts after its last packet. The default is 60s.
	//
	// +kubebuilder:validation:Type=""
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="type(self) == string && self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be a duration from 1s to 24h, such as 90s or 5m"
	QuietAfter *metav1.Duration `json:"quietAfter,omitempty"`
	// VolumeRetention says what happens to a request unit's volume claims when its Unit is deleted: retain or delete.
	//
	// +kubebuilder:default=retain
	VolumeRetention VolumeRetention `json:"volumeRetention,omitempty"`
	// PublicPorts names the container ports that each get a port of the node.
	//
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=15
	PublicPorts []string `json:"publicPorts,omitempty"`
	// PortPolicy says whether the program listens on its container ports (mapped, the default), or on the public
	// numbers themselves (passthrough), which it reads from /zaroz/ports.
	PortPolicy PortPolicy `json:"portPolicy,omitempty"`

	UserData `json:",inline"`

	// Template is the units' pod, as in a Deployment; kubectl explain pod describes its fields. The controller adds
	// the volume /zaroz, the readiness gate and the DNS name.
	//
	// +kubebuilder:validation:XValidation:rule="has(self.spec) && size(self.spec.containers) > 0",message="spec.containers needs at least one container"
	// +kubebuilder:validation:XValidation:rule="!has(self.spec) || !has(self.spec.restartPolicy) || self.spec.restartPolicy == 'Never'",message="a Workload's pod runs once: remove spec.restartPolicy, or set it to Never"
	// +kubebuilder:validation:XValidation:rule="!has(self.spec) || (!has(self.spec.hostname) && !has(self.spec.subdomain))",message="remove spec.hostname and spec.subdomain: they are set to give each unit its private name"
	Template corev1.PodTemplateSpec `json:"template"`
	// VolumeClaimTemplates give each request unit volumes that outlive its pods. A pool unit gets an
	// empty directory in their place.
	//
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(c, has(c.metadata) && has(c.metadata.name) && c.metadata.name != 'zaroz')",message="each needs a metadata.name, other than zaroz"
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates,omitempty"`

	// WrittenTemplate is Template as the API server sent it, so it does not depend on this build's Go types.
	WrittenTemplate []byte `json:"-"`
	// Fault is what UnmarshalJSON could not read.
	Fault string `json:"-"`
}

// UnmarshalJSON reads as much as it can, and leaves the error to Check.
func (s *WorkloadSpec) UnmarshalJSON(data []byte) error {
	type plain WorkloadSpec
	var written struct{ Template json.RawMessage }
	_ = json.Unmarshal(data, &written) // The next call meets the same error.
	var read struct {
		plain
		IdleTimeout *durationOrZero `json:"idleTimeout"`
	}
	var fault string
	if hugeExponent.Match(data) || json.Unmarshal(data, &read) != nil {
		var err error
		if fault, err = decodeValidParts(data, &read); err != nil {
			fault = err.Error()
		}
	}
	*s = WorkloadSpec(read.plain)
	s.IdleTimeout, s.WrittenTemplate, s.Fault = (*metav1.Duration)(read.IdleTimeout), written.Template, fault
	return nil
}

// Check returns an error if no pod can be made from the spec, for a reason that the CRD cannot detect.
func (s *WorkloadSpec) Check() error {
	if s.Fault != "" {
		return errors.New(s.Fault)
	}
	return s.UserData.Check()
}

// Grows reports whether the pool's size follows its use.
func (s *WorkloadSpec) Grows() bool { return s.OnDemand || s.Spares(0) > 0 }

// Spares returns how many units to keep free while so many are in use.
func (s *WorkloadSpec) Spares(inUse int) int {
	if s.Spare.Type == intstr.Int {
		return int(s.Spare.IntVal)
	}
	return max(1, scaled(&s.Spare, "0%", inUse, true))
}

// Scheduling says how units are laid out over the nodes.
//
// +kubebuilder:validation:Enum=packed;spread
type Scheduling string

// The layouts.
const (
	Packed Scheduling = "packed"
	Spread Scheduling = "spread"
)

// Restart says whether a request unit starts again after a crash.
//
// +kubebuilder:validation:Enum=never;onFailure
type Restart string

// The restart policies.
const (
	RestartNever     Restart = "never"
	RestartOnFailure Restart = "onFailure"
)

// Readiness says when a unit is ready.
//
// +kubebuilder:validation:Enum=signal;pod
type Readiness string

// The readiness modes.
const (
	ReadinessSignal Readiness = "signal" // when it says so
	ReadinessPod    Readiness = "pod"    // when its containers are
)

// IdleAction is what happens to a unit that stays idle.
//
// +kubebuilder:validation:Enum=none;release;stop;destroy
type IdleAction string

// The idle actions.
const (
	IdleNone    IdleAction = "none"
	IdleRelease IdleAction = "release"
	IdleStop    IdleAction = "stop"
	IdleDestroy IdleAction = "destroy"
)

// VolumeRetention is what happens to the volume claims of a Unit that is deleted.
//
// +kubebuilder:validation:Enum=retain;delete
type VolumeRetention string

// The retentions.
const (
	RetainVolumes VolumeRetention = "retain"
	DeleteVolumes VolumeRetention = "delete"
)
