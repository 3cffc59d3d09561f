//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestPodThatCrashesInAMatchIsKeptAndNamed(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1)
	setScript(w, "echo last words; exec arena")
	pod := startSingleUnit(ns, w)
	allocateUnit(t, ns, pod, "match-7")
	pod.Kill()
	assert.Contains(t, awaitUnitPhase(ns, pod.Name, api.PhaseFailed).Status.Message, `exit code 137 Error, during allocation "match-7"`)
	awaitInSet(ns, w.Status.Revision, 1)
	awaitPhase(ns, pod.Name, corev1.PodFailed)
	assert.Contains(t, pod.Log(t), "last words")
	ns.awaitStatus("arena", "match-7", "kubectl logs -n "+ns.Name+" "+pod.Name)
}

func TestRequestUnitRestartsOnFailure(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0)
	w.Spec.Restart = api.RestartOnFailure
	ns.Create(w)
	pod := startRequestUnit(ns, m)
	for crashes := range int32(2) {
		pod.Kill()
		pod = awaitRestart(ns, pod)
		assert.Equal(t, crashes+1, pod.AwaitReason("").Spec.LastRun.Crashes)
	}
	pod.Signal("shutdown", "")
	assert.True(t, awaitUnitPhase(ns, "world", api.PhaseStopped).Spec.Stopped)
}

func TestUnitThatALivenessProbeKillsHasFailed(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1)
	// The program exits with code 0 on SIGTERM, and is taken for dead once it has a match.
	setScript(w, "trap 'exit 0' TERM; arena & wait")
	w.Spec.Template.Spec.Containers[0].LivenessProbe = &corev1.Probe{
		PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: 3,
		ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "! grep -q match /zaroz/allocation.json"}}},
	}
	pod := startSingleUnit(ns, w)
	ns.Matchmaker().Allocate("match", "")
	assert.Contains(t, awaitUnitPhase(ns, pod.Name, api.PhaseFailed).Status.Message, "container server failed its liveness probe, and was killed (exit code 0)")
}
