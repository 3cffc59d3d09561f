package status

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func TestPoolConditionsArePassedOn(t *testing.T) {
	condition := func(kind string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
	}
	const cause = "unit arena-2: exit code 3; see kubectl logs -n games arena-2"
	stalled := []metav1.Condition{
		condition(api.ConditionReady, "False", api.ReasonStalled, cause), condition(api.ConditionStalled, "True", api.StallCrashing, cause),
	}
	for _, c := range []struct {
		conditions  []metav1.Condition
		codes, text string
	}{
		{stalled, "!RolloutStalled", cause},
		{append(stalled, condition(api.ConditionAvailable, "False", api.ReasonStalled, cause)), "!RolloutStalled !PoolShort", "short of ready units."},
		{[]metav1.Condition{condition(api.ConditionStalled, "True", api.StallNoRoom, "")}, "!RolloutStalled", "raise rollout.maxUnavailable"},
		{[]metav1.Condition{condition(api.ConditionReady, "True", api.ReasonAtLimit, "1 of 9")}, "AtLimit", "1 of 9"},
		{[]metav1.Condition{condition(api.ConditionReady, "True", "Ready", "spare keeps units")}, "KeptBySpare", "spare keeps units"},
		{[]metav1.Condition{condition(api.ConditionReady, "True", "Ready", "")}, "", "1 of 1"},
	} {
		s := newScene(t)
		s.Workloads.Items = []api.Workload{{ObjectMeta: metav1.ObjectMeta{Name: "arena"}, Status: api.WorkloadStatus{Conditions: c.conditions}}}
		s.expect(t, "arena", c.codes, c.text)
	}
}

func TestKeptPodIsANoteWithItsLogs(t *testing.T) {
	s := newScene(t)
	s.leave(api.ReasonNotRunning)
	s.unit.Namespace, s.unit.UID, s.pod.Annotations = "games", "unit-1", map[string]string{api.UnitAnnotation: "unit-1"}
	s.unit.Spec.Origin, s.unit.Status.Phase = api.OriginPool, api.PhaseFailed
	s.unit.Spec.LastRun = &api.Run{PodUID: s.pod.UID, Phase: api.PhaseFailed, Message: `exit code 3, during allocation "m1"`}
	s.expect(t, "arena-1", "Failed", `exit code 3, during allocation "m1"`)
	s.expect(t, "arena-1", "Failed", "kubectl logs -n games arena-1")

	s.unit.Status.Phase, s.unit.Spec.LastRun = api.PhaseStopped, &api.Run{PodUID: s.pod.UID, Phase: api.PhaseStopped, Message: "exit code 0", Early: true}
	s.expect(t, "arena-1", "Stopped", "ended soon after its start: exit code 0")
}
