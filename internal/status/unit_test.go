package status

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func TestUnitsWithRefusedPodsHaveTheWorkloadsPublicPorts(t *testing.T) {
	s := newScene(t)
	s.Pods.Items, s.Services.Items, s.unit.Spec.Origin = nil, nil, api.OriginPool
	s.Workloads.Items = []api.Workload{{ObjectMeta: metav1.ObjectMeta{Name: "arena"}, Spec: api.WorkloadSpec{PublicPorts: []string{"game"}}}}
	s.expect(t, "arena", "!NoPod NoService", "Players come by the units' public endpoints")
}

func TestCrashedWorldGetsAdviceThatWorks(t *testing.T) {
	s := newScene(t)
	s.leave(api.ReasonNotRunning)
	s.unit.Namespace, s.unit.UID, s.pod.Annotations = "games", "unit-1", map[string]string{api.UnitAnnotation: "unit-1"}
	s.unit.Spec.Origin, s.pod.Status.Phase = api.OriginRequest, corev1.PodFailed
	s.expect(t, "arena-1", "!NotRunning", "last run with kubectl logs.") // The controller has yet to see the end.

	s.unit.Spec.LastRun = &api.Run{PodUID: s.pod.UID, Phase: api.PhaseFailed}
	s.unit.Status.Phase, s.unit.Status.Message = api.PhaseFailed, "exit code 3"
	s.expect(t, "arena-1", "!Failed", "exit code 3.\n  -> See: kubectl logs -n games arena-1\n     It starts again by itself.")
	s.unit.Spec.Stopped = true
	s.expect(t, "arena-1", "!Failed", "kubectl logs -n games arena-1\n     To start it again: kubectl -n games patch unit")
	s.Pods.Items = nil
	s.expect(t, "arena-1", "!Failed", "-> To start it again")
}

func TestPublicEndpointsOutlastTheSet(t *testing.T) {
	for reason, drain := range map[api.Reason]api.DrainReason{api.ReasonDraining: api.DrainReplace, api.ReasonNotAccepting: ""} {
		s := newScene(t)
		s.leave(reason)
		s.unit.Status.DrainReason = drain
		s.expect(t, "arena-1", string(reason), "gets no new ones")
		s.unit.Status.PublicEndpoints = []api.PublicEndpoint{{Host: "192.0.2.1", Port: 20001, Protocol: "UDP"}}
		s.expect(t, "arena-1", string(reason), "players still reach it by its public endpoints")
		s.expect(t, "arena-1", string(reason), "Its public endpoints still let anybody in")
	}
}
