//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func awaitActivity(pod *Pod, want api.Activity) {
	pod.t.Helper()
	pod.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) { assert.Equal(c, want, unit.Status.Activity) })
}

func awaitFile(pod *Pod, name, wantJSON string) {
	pod.t.Helper()
	Eventually(pod.t, func(c *assert.CollectT) { assert.JSONEq(c, wantJSON, pod.Read(c, name)) }, name)
}

func awaitPhase(ns *Namespace, name string, want corev1.PodPhase) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var pod corev1.Pod
		require.NoError(c, ns.Get(name, &pod))
		assert.Equal(c, want, pod.Status.Phase)
	})
}

func awaitPodReady(ns *Namespace, name string, want bool) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var pod corev1.Pod
		require.NoError(c, ns.Get(name, &pod))
		assert.Equal(c, want, api.Holds(&pod, corev1.PodReady))
	}, "the Ready condition of %s", name)
}

func awaitGone(ns *Namespace, name string, object client.Object) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) { assert.ErrorContains(c, ns.Get(name, object), "not found") }, "%T %s goes", object, name)
}

func awaitAllocation(ns *Namespace, name string, want api.AllocationPhase) (al *api.Allocation) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		al = &api.Allocation{}
		require.NoError(c, ns.Get(name, al))
		assert.Equal(c, want, al.Status.Phase)
	}, "the Allocation %s", name)
	return al
}

func awaitUnitPhase(ns *Namespace, name string, want api.Phase) (unit *api.Unit) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		unit = &api.Unit{}
		require.NoError(c, ns.Get(name, unit))
		assert.Equal(c, want, unit.Status.Phase)
	}, "the Unit %s", name)
	return unit
}

// awaitNoUnits waits until the whole cluster has no unit left, including those of earlier tests.
func awaitNoUnits(t *testing.T) {
	Eventually(t, func(c *assert.CollectT) {
		var units api.UnitList
		require.NoError(c, Kube.List(t.Context(), &units))
		assert.Zero(c, len(units.Items), "Units")
		var pods corev1.PodList
		require.NoError(c, Kube.List(t.Context(), &pods, client.HasLabels{api.WorkloadLabel}))
		assert.Zero(c, len(pods.Items), "pods")
		for _, n := range Nodes {
			dirs, err := os.ReadDir(n.Path(api.UnitsPath))
			require.NoError(c, err)
			assert.Empty(c, dirs, "directories on %s", n.Name())
		}
	})
}

// awaitNotice waits until the pod has the drain notice with the given reason.
func awaitNotice(pod *Pod, reason api.DrainReason) {
	pod.t.Helper()
	awaitFile(pod, "state.json", fmt.Sprintf(`{"draining": true, "reason": %q}`, reason))
}

func awaitPlayers(pod *Pod, want int32) {
	pod.t.Helper()
	pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) {
		require.NotNil(c, u.Status.Players, "the number of players is unknown")
		assert.Equal(c, want, *u.Status.Players, "players")
	})
}

// awaitAllocationMessage waits until the Allocation is pending with a message that contains the text.
func awaitAllocationMessage(ns *Namespace, name, text string) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var al api.Allocation
		require.NoError(c, ns.Get(name, &al))
		assert.Equal(c, api.Pending, al.Status.Phase)
		assert.Contains(c, al.Status.Message, text)
	}, "the message of the Allocation %s", name)
}

// onlyPod waits until exactly one pod has the label and runs, and returns it.
func (ns *Namespace) onlyPod(label, value string) *Pod {
	ns.t.Helper()
	var pods corev1.PodList
	Eventually(ns.t, func(c *assert.CollectT) {
		require.NoError(c, ns.Client.List(ns.t.Context(), &pods, client.MatchingLabels{label: value}))
		assert.Equal(c, 1, len(pods.Items))
	})
	return ns.Pod(pods.Items[0].Name)
}

// awaitStatus waits until `zaroz status` prints each of the texts, and returns all that it printed.
func (ns *Namespace) awaitStatus(name string, texts ...string) (answer string) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		out, _ := zaroz(ns.t.Context(), "status", "-n", ns.Name, name).CombinedOutput()
		answer = string(out)
		for _, text := range texts {
			assert.Contains(c, answer, text)
		}
	}, "zaroz status %s", name)
	return answer
}

// conditionsOf returns what the slices of the Service "arena" say about a pod, by family.
func conditionsOf(t require.TestingT, ns *Namespace, pod string) map[discoveryv1.AddressType]discoveryv1.EndpointConditions {
	var list discoveryv1.EndpointSliceList
	require.NoError(t, ns.Client.List(ns.t.Context(), &list, client.MatchingLabels{discoveryv1.LabelServiceName: "arena"}))
	found := map[discoveryv1.AddressType]discoveryv1.EndpointConditions{}
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if endpoint.TargetRef.Name == pod {
				found[slice.AddressType] = endpoint.Conditions
			}
		}
	}
	return found
}

func awaitEndpoint(ns *Namespace, pod string, inSet bool) {
	ns.t.Helper()
	want := discoveryv1.EndpointConditions{Ready: &inSet, Serving: new(true), Terminating: new(false)}
	Eventually(ns.t, func(c *assert.CollectT) {
		found := conditionsOf(c, ns, pod)
		assert.Equal(c, want, found[discoveryv1.AddressTypeIPv4])
		assert.Equal(c, want, found[discoveryv1.AddressTypeIPv6])
	}, "the endpoints of %s", pod)
}

func awaitShield(ns *Namespace, pod *Pod, want bool) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var now corev1.Pod
		require.NoError(c, ns.Get(pod.Name, &now))
		assert.Equal(c, strconv.FormatBool(want), now.Labels[api.ShieldLabel])
	}, "the shield of %s", pod.Name)
}

// awaitAndLog waits as Eventually does, and logs the time since start. It only checks that the state is reached,
// because the time depends on the machine.
func awaitAndLog(t *testing.T, what string, start time.Time, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, WaitTimeout, 20*time.Millisecond, what)
	t.Logf("%s after %v", what, time.Since(start).Round(time.Millisecond))
}

func awaitSocket(t *testing.T, p *Pod) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) { mustGet(c, p, "/unit", http.StatusOK) }, "the socket of %s", p.Name)
}

// awaitAllocationFile waits until the pod's allocation.json names the allocation.
func awaitAllocationFile(pod *Pod, id string) {
	pod.t.Helper()
	Eventually(pod.t, func(c *assert.CollectT) { assert.Contains(c, pod.Read(c, "allocation.json"), id) })
}
