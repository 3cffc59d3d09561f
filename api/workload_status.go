package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkloadStatus describes the pool. Request units are not counted.
type WorkloadStatus struct {
	// ObservedGeneration is the metadata.generation that this status is for, or 0 until the controller has seen
	// the Workload.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Selector matches the pool's pods, for a HorizontalPodAutoscaler.
	Selector string `json:"selector,omitempty"`
	// Revision is the label zaroz.dev/revision of pods that run the present template.
	Revision string `json:"revision,omitempty"`
	// TemplateHash is a hash of what revision stands for. It changes only with an edit that starts a rollout.
	TemplateHash string `json:"templateHash,omitempty"`

	// DesiredReplicas is the size that replicas, spare, waiting callers and maxReplicas come to.
	//
	// +kubebuilder:default=0
	// +optional
	DesiredReplicas int32 `json:"desiredReplicas"`
	// Replicas counts the pool's units. It leaves out those that drain, have ended, or are on a silent node.
	//
	// +kubebuilder:default=0
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas counts those of replicas that are ready.
	//
	// +kubebuilder:default=0
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// FreeReplicas counts those of replicas that could be allocated now.
	//
	// +kubebuilder:default=0
	// +optional
	FreeReplicas int32 `json:"freeReplicas"`
	// AllocatedReplicas counts the allocated units, also those that drain.
	//
	// +kubebuilder:default=0
	// +optional
	AllocatedReplicas int32 `json:"allocatedReplicas"`
	// UpdatedReplicas counts those of replicas that run the present template, and need not leave their node.
	//
	// +kubebuilder:default=0
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// DrainingReplicas counts the units that drain.
	//
	// +kubebuilder:default=0
	// +optional
	DrainingReplicas int32 `json:"drainingReplicas"`

	// GrowthLimit is the size up to which spare may grow the pool, until a new unit is seen free or allocated.
	GrowthLimit int32 `json:"growthLimit,omitempty"`

	// KeepUntil is when the pool may shrink again, after callers have had to wait for a unit.
	KeepUntil *metav1.Time `json:"keepUntil,omitempty"`
	// BackOff holds new units back after units of the present template ended early.
	BackOff *BackOff `json:"backOff,omitempty"`
	// SlowStarts counts how often in a row units missed startTimeout. Each time doubles it.
	SlowStarts *SlowStarts `json:"slowStarts,omitempty"`
	// Rollout is present while a rollout is under way, has stalled, or is held at its limit.
	Rollout *RolloutStatus `json:"rollout,omitempty"`
	// GoodTemplates holds the last template that worked. For a minute after a rollout, the one before it follows.
	//
	// +listType=atomic
	GoodTemplates []GoodTemplate `json:"goodTemplates,omitempty"`

	// Conditions has Available, Ready and Headroom. While Ready is false, it also has Reconciling or Stalled.
	//
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// BackOff holds new units back after units of their template ended early.
type BackOff struct {
	// Rounds counts how often in a row that happened.
	Rounds int32 `json:"rounds"`
	// Until is when units start again.
	Until metav1.Time `json:"until"`
	// Message says how one of the units ended.
	Message string `json:"message,omitempty"`
}

// SlowStarts counts how often in a row units of the present template missed startTimeout. Each time doubles it.
type SlowStarts struct {
	// Rounds is that count.
	Rounds int32 `json:"rounds"`
	// At is when the last round was counted.
	At metav1.Time `json:"at"`
}

// The conditions of a Workload.
const (
	// ConditionAvailable is true while the pool has as many ready units as it wants, of any template.
	ConditionAvailable = "Available"
	// ConditionReady is true while, beyond that, no unit is waiting to be replaced. A busy pool is Ready even while a
	// few of its units are starting, unless an edit has asked for them.
	ConditionReady = "Ready"
	// ConditionHeadroom is false while maxReplicas or GrowthLimit keeps the pool from having its spare units.
	ConditionHeadroom = "Headroom"
	// ConditionReconciling is present, and true, while the pool is on its way to being Ready.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present, and true, while a rollout stands because its new units fail, or the spec is invalid.
	ConditionStalled = "Stalled"
)

// ReasonNeverFree is ConditionHeadroom's reason when the cause is GrowthLimit.
const ReasonNeverFree = "NeverFree"

// ReasonAtLimit is the reason of a true ConditionReady while rollout.limit keeps old units.
const ReasonAtLimit = "AtLimit"

// ReasonStalled is the reason of a false ConditionReady while ConditionStalled is true.
const ReasonStalled = "RolloutStalled"

// ReasonInvalidSpec is the reason of the conditions while no pod can be made from the spec.
const ReasonInvalidSpec = "InvalidSpec"

// ReasonTerminating is the reason of each condition while a deleted Workload waits for its units.
const ReasonTerminating = "Terminating"
