//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestOperatorsSeeTheUnit(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	pod := ns.StartUnits(ArenaPod("shown", 2))[0]
	inMap := func() string {
		for _, entry := range Node(2).MapEntries(t, "zaroz_units") {
			if strings.Contains(string(entry), ns.Name+"/shown") {
				return strings.Join(strings.Fields(string(entry)), "")
			}
		}
		return ""
	}
	assert.Contains(t, inMap(), `"in_set":true`)
	assert.Contains(t, inMap(), pod.Addr(IPv4).String())

	pod.Signal("busy", "")
	pod.Signal("accepting", "false")
	assert.Contains(t, inMap(), `"in_set":false`)
	unit := pod.AwaitReason(api.ReasonNotAccepting)
	assert.Equal(t, pod.UID, unit.OwnerReferences[0].UID)
	assert.Regexp(t, `^NAME +NODE +READY +ACCEPTING +ACTIVITY +REASON.*\nshown +n2 +true +false +busy +NotAccepting`,
		Cluster(t, "kubectl", "-n", ns.Name, "get", "units"))
}

func TestOnlyTransitionsAreWritten(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	pod := ns.StartUnits(ArenaPod("unit", 1))[0]
	pod.Signal("busy", "")
	before := pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) {
		assert.Equal(c, api.Busy, unit.Status.Activity)
		assert.Equal(c, api.PhaseRunning, unit.Status.Phase)
		assert.NotNil(c, unit.Status.Players, "the first count of players is a write too")
	})
	changes, err := Kube.Watch(t.Context(), &api.UnitList{}, client.InNamespace(ns.Name),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: before.ResourceVersion}})
	require.NoError(t, err)
	defer changes.Stop()

	pod.Sh("cd /zaroz/signals; for i in $(seq 20); do echo > busy; echo > ready; echo true > accepting; sleep 0.05; done")
	pod.Sh(`while [ -n "$(ls /zaroz/signals)" ]; do sleep 0.05; done`) // A file that is read late would undo the next signal.
	pod.Signal("accepting", "false")
	pod.AwaitReason(api.ReasonNotAccepting)
	first := (<-changes.ResultChan()).Object.(*api.Unit)
	assert.False(t, first.Status.Accepting, "the first write after the repeats is the transition")
	assert.Equal(t, before.Status.ActivitySince, first.Status.ActivitySince)
}

func TestLabelChangesReachTheUnit(t *testing.T) { withBothVolumes(t, labelChangesReachTheUnit) }

func labelChangesReachTheUnit(t *testing.T, ns *Namespace) {
	arena := Route{Client, TCP, ns.Expose(ArenaService("arena")).NodePort(1, IPv4, TCP)}
	lobby := Route{Client, TCP, ns.Expose(ArenaService("lobby")).NodePort(1, IPv4, TCP)}
	pod := ns.StartUnits(ArenaPod("unit", 1))[0]
	arena.Await(t, "unit")
	lobby.Await(t, Refused)

	ns.Edit(pod.Pod, func() { pod.Labels["mode"], pod.Labels[api.WorkloadLabel] = "ranked", "lobby" })
	awaitFile(pod, "unit.json", `{"key": "unit", "labels": {"mode": "ranked", "zaroz.dev/workload": "lobby"},
		"origin": "pod", "workload": "lobby", "private_name": null, "public_endpoints": []}`)
	pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) { assert.Equal(c, pod.Labels, unit.Labels) })
	lobby.Await(t, "unit")
	arena.Await(t, Refused)
}

func TestDirectoryIsCapped(t *testing.T) { withBothVolumes(t, directoryIsCapped) }

func directoryIsCapped(t *testing.T, ns *Namespace) {
	pods := ns.StartUnits(ArenaPod("greedy", 1), ArenaPod("neighbour", 1))
	for _, script := range []string{
		"dd if=/dev/zero of=/zaroz/signals/.big bs=1M count=64",
		"rm -f /zaroz/signals/.big; for i in $(seq 20000); do : > /zaroz/signals/.$i; done",
	} {
		_, failure := pods[0].Exec("sh", "-ec", script)
		assert.ErrorContains(t, failure, "No space left")
	}
	pods[1].Sh("echo false > /zaroz/signals/accepting")
	pods[1].AwaitReason(api.ReasonNotAccepting)
}
