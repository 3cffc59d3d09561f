package api

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AllocationStatus is written by the unit's node, but for Joined, End and the Message of one that has no match.
type AllocationStatus struct {
	// Phase is Pending until a node has accepted, and then Allocated. It is Ended just before the Allocation goes, and
	// Joined if spec.join found a running match.
	Phase AllocationPhase `json:"phase,omitempty"`
	// Message says what a Pending allocation waits for, why an edit of the user data was not taken, or how the match
	// ended.
	Message string `json:"message,omitempty"`
	// Declined is the token of the last offer that a node has declined.
	Declined string `json:"declined,omitempty"`
	// Joined is the id of the running match that was joined. That match's own Allocation has its roster.
	Joined string `json:"joined,omitempty"`
	// Unit is the name of the match's unit, and of its pod.
	Unit string `json:"unit,omitempty"`
	// Generation counts the unit's allocations, as in allocation.json.
	Generation int64 `json:"generation,omitempty"`
	// AllocatedAt is when the node accepted.
	AllocatedAt *metav1.Time `json:"allocatedAt,omitempty"`
	// PrivateName is the unit's DNS name, if its pod has one.
	PrivateName string `json:"privateName,omitempty"`
	// PublicEndpoints are the addresses at which players reach the unit.
	PublicEndpoints []PublicEndpoint `json:"publicEndpoints,omitempty"`

	// Revision is 1 for the match's first roster, and grows by one with each that the node has written since.
	Revision int64 `json:"revision,omitempty"`
	// userDataJSON is the match's roster as JSON text, if that is no longer the user data in the spec.
	UserData string `json:"userDataJSON,omitempty"`
	// ObservedUserData is a digest of the user data that the node last saw in the spec.
	ObservedUserData string `json:"observedUserData,omitempty"`
	// Backfills has the node's answers to the last few values of spec.backfill, with the newest last.
	//
	// +kubebuilder:validation:MaxItems=16
	Backfills []BackfillAnswer `json:"backfills,omitempty"`

	// End says how the match ended. An Allocation that is deleted without one was released by that deletion.
	End *End `json:"end,omitempty"`
	// Conditions has Allocated, for kubectl wait.
	//
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Accept records a node's acceptance.
func (s *AllocationStatus) Accept(unit string, answer *Answer, now metav1.Time) {
	s.Phase, s.Message, s.Unit, s.Generation, s.AllocatedAt = Allocated, "", unit, answer.Generation, answer.AllocatedAt
	s.Conditions = []metav1.Condition{{Type: string(Allocated), Status: metav1.ConditionTrue, Reason: "Accepted", LastTransitionTime: now}}
}

// AllocationPhase is where an allocation is in its life.
//
// +kubebuilder:validation:Enum=Pending;Allocated;Joined;Ended
type AllocationPhase string

// The phases of an allocation.
const (
	Pending    AllocationPhase = "Pending"
	Allocated  AllocationPhase = "Allocated"
	Joined     AllocationPhase = "Joined"
	MatchEnded AllocationPhase = "Ended"
)

// MaxBackfills is how many answers the status keeps. A caller needs more than the last, because the next request can be
// answered before it has looked.
const MaxBackfills = 16

// BackfillAnswer is the node's reply to a Backfill.
type BackfillAnswer struct {
	// ID is the request's.
	ID string `json:"id"`
	// Result is accepted once the unit's file has the roster. The refusals are full, conflict and invalid.
	Result BackfillResult `json:"result"`
	// Revision is that of the match's roster after the request.
	Revision int64 `json:"revision"`
}

// FindBackfill returns the answer to the request with that id, or nil.
func FindBackfill(answers []BackfillAnswer, id string) *BackfillAnswer {
	if i := slices.IndexFunc(answers, func(a BackfillAnswer) bool { return a.ID == id }); i >= 0 {
		return &answers[i]
	}
	return nil
}

// BackfillResult is what became of a Backfill.
//
// +kubebuilder:validation:Enum=accepted;full;conflict;invalid
type BackfillResult string

// The results.
const (
	BackfillAccepted BackfillResult = "accepted"
	BackfillFull     BackfillResult = "full"     // the unit takes no new players
	BackfillConflict BackfillResult = "conflict" // another roster came first
	BackfillInvalid  BackfillResult = "invalid"  // no unit can be given that user data
)

// End is how a match ended.
type End struct {
	// Reason is released, exited, failed, no-show, drained or lost.
	Reason EndReason `json:"reason"`
	// ExitCode is that of the unit's program. It is absent if the program still runs, or nobody saw it end.
	ExitCode *int32 `json:"exitCode,omitempty"`
}

func (e End) String() string {
	if e.ExitCode == nil {
		return string(e.Reason)
	}
	return fmt.Sprintf("%s, exit code %d", e.Reason, *e.ExitCode)
}

// EndReason says why a match ended.
//
// +kubebuilder:validation:Enum=released;exited;failed;no-show;drained;lost
type EndReason string

// The reasons.
const (
	EndReleased EndReason = "released" // by a caller, or by idleAction
	EndExited   EndReason = "exited"   // the program exited with code 0, or said shutdown
	EndFailed   EndReason = "failed"   // it crashed
	EndNoShow   EndReason = "no-show"  // nobody came within noShowTimeout
	EndDrained  EndReason = "drained"  // it ended after a drain notice
	EndLost     EndReason = "lost"     // its pod or its node went away
)

// EndedEvent is the reason of the Event on an Allocation whose match has ended.
const EndedEvent = "Ended"

// EndMessageStart returns how that Event's message begins. The unit's name, EndMessageEnded and the End follow.
func EndMessageStart(id string) string { return fmt.Sprintf("match %q on unit ", id) }

// EndMessageEnded is the middle of that message.
const EndMessageEnded = " ended: "
