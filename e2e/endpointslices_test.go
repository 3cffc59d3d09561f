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

	match := connectDirectly(t, pod)
	ns.Delete(pod.Pod)
	awaitEndpoint(ns, "unit", false)
	match.Finish()
	Eventually(t, func(c *assert.CollectT) { assert.Empty(c, conditionsOf(c, ns, "unit")) })
}
