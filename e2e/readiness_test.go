//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestNoTrafficBeforeReadyNorAfterARestart(t *testing.T) {
	withBothVolumes(t, noTrafficBeforeReadyNorAfterARestart)
}

func noTrafficBeforeReadyNorAfterARestart(t *testing.T, ns *Namespace) {
	service := ns.Expose(ArenaService("arena"))
	pods := ns.Start(passivePod("gated", 1), ArenaPod("other", 1))
	gated := pods[0]
	routes := []Route{{Client, UDP, service.NodePort(1, IPv4, UDP)}, {Client, TCP, service.NodePort(1, IPv4, TCP)}}

	for life := range 2 {
		Route{ControlPlane, TCP, gated.GameAddr(IPv4)}.Await(t, "gated")
		unit := gated.AwaitReason(api.ReasonWaitingForReady)
		assert.True(t, unit.Status.Accepting, "signals start afresh")
		assert.Empty(t, unit.Status.Activity, "signals start afresh")
		awaitPodReady(ns, "gated", false)
		for _, route := range routes {
			route.Await(t, "other")
			route.Reaches(t, "other")
		}

		gated.Signal("ready", "")
		gated.AwaitReason("")
		for _, route := range routes {
			route.Reaches(t, "gated", "other")
		}
		awaitPodReady(ns, "gated", true)
		if life == 0 {
			gated.Signal("busy", "")
			gated.Signal("accepting", "false")
			gated.Kill()
		}
	}
}

func TestReadyRightAfterARestartCounts(t *testing.T) {
	withBothVolumes(t, readyRightAfterARestartCounts)
}

func readyRightAfterARestartCounts(t *testing.T, ns *Namespace) {
	route := Route{Client, TCP, ns.Expose(ArenaService("arena")).NodePort(2, IPv4, TCP)}
	pod := ns.StartUnits(ArenaPod("unit", 2))[0]
	for range 2 {
		route.Await(t, "unit")
		pod.Signal("accepting", "false")
		pod.Kill()
	}
	route.Await(t, "unit")
}

func TestProbesDecideReadiness(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	route := Route{Client, UDP, ns.Expose(ArenaService("arena")).NodePort(1, IPv4, UDP)}
	ungated, gated := passivePod("ungated", 1), ArenaPod("gated", 1)
	ungated.Spec.ReadinessGates = nil
	for _, spec := range []*corev1.Pod{ungated, gated} {
		spec.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-e", "/tmp/healthy"}}},
			PeriodSeconds: 1, TimeoutSeconds: 30, FailureThreshold: 1,
		}
	}
	pods := ns.Start(ungated, gated)
	everyPod := func(script string, reason api.Reason) {
		for _, pod := range pods {
			pod.Sh(script)
		}
		for _, pod := range pods {
			pod.AwaitReason(reason)
		}
	}
	everyPod("true", api.ReasonPodNotReady)
	route.Await(t, Refused)
	everyPod("touch /tmp/healthy", "")
	route.Await(t, "ungated", "gated")
	everyPod("rm /tmp/healthy", api.ReasonPodNotReady)
	route.Reaches(t, Refused)
}
