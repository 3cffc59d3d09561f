package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkloadStatus describes the pool. Request units are not counted.
type WorkloadStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Selector matches the pool's pods, for a HorizontalPodAutoscaler.
	Selector string `json:"selector,omitempty"`
	// Revision is the label zaroz.dev/revision of pods that run the present template.
	Revision string `json:"revision,omitempty"`
	// TemplateHash is a hash of what Revision stands for. It changes only with an edit that starts a rollout.
	TemplateHash string `json:"templateHash,omitempty"`

	// DesiredReplicas is the size that replicas, spare and maxReplicas come to.
	//
	// +kubebuilder:default=0
	// +optional
	DesiredReplicas int32 `json:"desiredReplicas"`
	// Replicas leaves out units that drain, have ended, or are on a silent node.
	//
	// +kubebuilder:default=0
	// +optional
	Replicas int32 `json:"replicas"`
	// +kubebuilder:default=0
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// FreeReplicas could be allocated now.
	//
	// +kubebuilder:default=0
	// +optional
	FreeReplicas int32 `json:"freeReplicas"`
	// AllocatedReplicas includes allocated units that drain.
	//
	// +kubebuilder:default=0
	// +optional
	AllocatedReplicas int32 `json:"allocatedReplicas"`
	// +kubebuilder:default=0
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// +kubebuilder:default=0
	// +optional
	DrainingReplicas int32 `json:"drainingReplicas"`

	// GrowthLimit is the size up to which spare may grow the pool, until a new unit is seen free or allocated.
	GrowthLimit int32 `json:"growthLimit,omitempty"`

	BackOff *BackOff `json:"backOff,omitempty"`

	SlowStarts *SlowStarts `json:"slowStarts,omitempty"`

	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// BackOff holds new units back after units of the present template ended early.
type BackOff struct {
	// Rounds counts how often in a row that happened.
	Rounds  int32       `json:"rounds"`
	Until   metav1.Time `json:"until"`
	Message string      `json:"message,omitempty"`
}

// SlowStarts counts how often in a row units of the present template missed startTimeout. Each time doubles it.
type SlowStarts struct {
	Rounds int32 `json:"rounds"`
	// At is when the last round was counted.
	At metav1.Time `json:"at"`
}

// The conditions of a Workload.
const (
	// ConditionAvailable is true while the pool has as many ready units as it wants, of any template.
	ConditionAvailable = "Available"
	// ConditionReady is true while, beyond that, no unit is waiting to be replaced.
	ConditionReady = "Ready"
	// ConditionHeadroom is false while maxReplicas or GrowthLimit keeps the pool from having its spare units.
	ConditionHeadroom = "Headroom"
)

// ReasonNeverFree is ConditionHeadroom's reason when the cause is GrowthLimit.
const ReasonNeverFree = "NeverFree"

// ReasonTerminating is the reason of each condition while a deleted Workload waits for its units.
const ReasonTerminating = "Terminating"
