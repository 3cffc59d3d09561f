//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestContractByFile(t *testing.T) { withBothVolumes(t, contractByFile) }

func contractByFile(t *testing.T, ns *Namespace) {
	pod := ns.Start(passivePod("unit", 1))[0]
	require.Equal(t, "1000\n", pod.Sh("id -u"))
	pod.AwaitReason(api.ReasonWaitingForReady)

	pod.Sh("echo > /zaroz/signals/ready")
	pod.AwaitReason("")
	pod.Sh("echo false > /zaroz/signals/accepting")
	pod.AwaitReason(api.ReasonNotAccepting)
	pod.Sh("echo true  > /zaroz/signals/accepting")
	pod.AwaitReason("")
	pod.Sh("echo false > /zaroz/signals/.tmp && mv /zaroz/signals/.tmp /zaroz/signals/accepting")
	pod.AwaitReason(api.ReasonNotAccepting)
	pod.Sh(": > /zaroz/signals/accepting")
	pod.AwaitReason("")
	pod.Sh("echo > /zaroz/signals/idle")
	awaitActivity(pod, api.Idle)
	pod.Sh("echo > /zaroz/signals/busy")
	awaitActivity(pod, api.Busy)
	assert.Empty(t, pod.Sh("ls -A /zaroz/signals"), "each file is consumed")

	// The signal ends the container, so it is held back until the runtime has reported the command's result.
	pod.Sh("cd /zaroz/signals; (until [ -e .go ]; do sleep 0.1; done; echo > shutdown) >/dev/null 2>&1 &")
	writeSignal(t, pod, ".go", "")
	awaitPhase(ns, "unit", corev1.PodSucceeded)
}

func TestContractBySocket(t *testing.T) { withBothVolumes(t, contractBySocket) }

func contractBySocket(t *testing.T, ns *Namespace) {
	spec := passivePod("unit", 2)
	spec.Annotations[api.UserDataAnnotation] = `{"map": "harbor"}`
	spec.Spec.TerminationGracePeriodSeconds = new(int64(120))
	pod := ns.Start(spec)[0]
	require.Equal(t, "1000\n", pod.Sh("id -u"))
	const curl = "curl --unix-socket /zaroz/signal.sock "

	pod.Sh(curl + "-X POST http://unit/ready")
	pod.AwaitReason("")
	pod.Sh(curl + "-X POST http://unit/accepting -d false")
	pod.AwaitReason(api.ReasonNotAccepting)
	pod.Sh(curl + "-X POST http://unit/accepting -d true")
	pod.AwaitReason("")

	unit := `{"key": "unit", "labels": {"zaroz.dev/workload": "arena"}, "origin": "pod", "workload": "arena",
		"private_name": null, "public_endpoints": []}`
	assert.JSONEq(t, unit, pod.Sh(curl+"http://unit/unit"))
	assert.JSONEq(t, `{"map": "harbor"}`, pod.Sh(curl+"http://unit/user-data"))
	for name, want := range map[string]string{
		"unit": unit, "user-data": `{"map": "harbor"}`, "allocation": "null", "state": `{"draining": false}`,
	} {
		assert.JSONEq(t, want, pod.Sh("cat /zaroz/"+name+".json"), name)
	}

	longPoll := func(page string, change func()) (answer string) {
		pod.Sh(fmt.Sprintf(`: >/tmp/%[2]s; %[1]s "http://unit/%[2]s?wait=60" >/tmp/%[2]s 2>/dev/null & sleep 0.5`, curl, page))
		require.Empty(t, pod.Sh("cat /tmp/"+page), "the call waits for the change")
		change()
		return pod.Sh(fmt.Sprintf("until [ -s /tmp/%s ]; do sleep 0.1; done; cat /tmp/%[1]s", page))
	}
	var allocation map[string]any
	require.NoError(t, json.Unmarshal([]byte(longPoll("allocation", func() {
		ns.CreateYAML(`{apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match-17}, spec: {workload: arena}}`)
	})), &allocation))
	assert.Subset(t, allocation, map[string]any{"id": "match-17", "generation": 1.0})
	assert.Contains(t, allocation, "allocated_at")

	connectDirectly(t, pod)
	assert.JSONEq(t, `{"draining": true, "reason": "destroy"}`, longPoll("state", func() { ns.Delete(pod.Pod) }))
}

func TestLastSignalValueWins(t *testing.T) { withBothVolumes(t, lastSignalValueWins) }

func lastSignalValueWins(t *testing.T, ns *Namespace) {
	route := Route{Client, UDP, ns.Expose(ArenaService("arena")).NodePort(1, IPv4, UDP)}
	pod := ns.StartUnits(ArenaPod("unit", 1))[0]
	route.Await(t, "unit")

	for round, length := range []int{1, 2, 3, 10, 100, 101, 1000, 5001} {
		last, other, lastActivity, otherActivity, reaches := "false", "true", api.Busy, api.Idle, Refused
		if round%2 == 1 {
			last, other, lastActivity, otherActivity, reaches = other, last, otherActivity, lastActivity, "unit"
		}
		pod.Sh(fmt.Sprintf(`cd /zaroz/signals; for i in $(seq %d); do
			echo %s > accepting; echo > %s; echo %s > accepting; echo > %s
		done; while [ -n "$(ls)" ]; do sleep 0.05; done`, length, other, otherActivity, last, lastActivity))
		route.Await(t, reaches)
		pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) {
			assert.Equal(c, last == "true", unit.Status.Accepting)
			assert.Equal(c, lastActivity, unit.Status.Activity)
		})
		route.Reaches(t, reaches)
	}
}
