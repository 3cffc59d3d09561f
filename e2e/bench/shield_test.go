//go:build bench

package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

// shield measures the time from the first player's arrival at an empty unit until a watch shows the pod's shield.
func shield(t *testing.T, s *testCluster) {
	ns, w := rowNamespace(t), e2e.ArenaWorkload(1)
	w.Spec.QuietAfter = &metav1.Duration{Duration: time.Second}
	ns.Create(w)
	pod := ns.AwaitPool(w)[0]
	changes, err := e2e.Kube.Watch(t.Context(), &corev1.PodList{}, client.InNamespace(ns.Name))
	require.NoError(t, err)
	defer changes.Stop()
	await := func(want string) {
		for {
			seen, ok := receive(t, changes.ResultChan()).Object.(*corev1.Pod)
			require.True(t, ok, "the watch has failed")
			if seen.Labels[api.ShieldLabel] == want {
				return
			}
		}
	}
	awaitIdleMachine(t)
	var all series
	for i := range 20 {
		await("false")
		pause(300*time.Millisecond, 100*time.Millisecond)
		network := e2e.TCP
		if i%4 == 0 {
			network = e2e.UDP // UDP is used less often, because such a player counts for seconds after it has left.
		}
		start := time.Now()
		player, _, err := e2e.Route{From: e2e.ControlPlane, Network: network, To: pod.GameAddr(e2e.IPv4)}.Join()
		require.NoError(t, err)
		await("true")
		all = append(all, time.Since(start).Seconds())
		player.Leave()
	}
	s.addFigure("first player until a watch shows the shield, median", millis, all.median(), nil)
	s.addFigure("the same, slowest of 20", millis, slices.Max(all), atMost(0.1))
}
