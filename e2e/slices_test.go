//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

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

// reopen has a full unit accept again, and waits until the slices say so. Two units' news can overtake
// each other, so other nodes might otherwise see this unit and the next one full at once.
func reopen(ns *Namespace, full *Pod) {
	ns.t.Helper()
	awaitEndpoint(ns, full.Name, false)
	full.Signal("accepting", "true")
	awaitEndpoint(ns, full.Name, true)
}

func TestEndpointSlicesFollowTheSignal(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ns.Expose(ArenaService("arena"))
	headless := ArenaService("arena")
	headless.Name, headless.Spec.Type, headless.Spec.ClusterIP = "headless", corev1.ServiceTypeClusterIP, corev1.ClusterIPNone
	ns.Create(headless)
	spec := ArenaPod("unit", 1)
	spec.Spec.TerminationGracePeriodSeconds = new(int64(600))
	pod := ns.StartUnits(spec)[0]

	awaitEndpoint(ns, "unit", true)
	pod.Signal("accepting", "false")
	awaitEndpoint(ns, "unit", false)
	pod.Signal("accepting", "true")
	awaitEndpoint(ns, "unit", true)

	var list discoveryv1.EndpointSliceList
	require.NoError(t, ns.Client.List(t.Context(), &list, client.MatchingLabels{discoveryv1.LabelServiceName: "headless"}))
	assert.Empty(t, list.Items, "a headless Service is left alone")

	match := keepBusy(t, pod)
	ns.Delete(pod.Pod)
	awaitEndpoint(ns, "unit", false)
	match.Finish()
	Eventually(t, func(c *assert.CollectT) { assert.Empty(c, conditionsOf(c, ns, "unit")) })
}
