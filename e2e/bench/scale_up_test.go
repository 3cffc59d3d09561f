//go:build bench

package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

// scaleUp compares a pool with a Deployment of the same pod, which has nothing of Zaroz. Both have the token volume that
// a pod gets by default.
func scaleUp(t *testing.T, s *testCluster) {
	const size, rounds = 70, 3
	ns, pool := rowNamespace(t), probeWorkload("arena", 0, 0)
	pool.Spec.Template.Spec.AutomountServiceAccountToken = nil
	labels := map[string]string{"app": "plain"}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "plain"}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: *pool.Spec.Template.Spec.DeepCopy()},
	}}
	ns.Create(pool, deployment)

	// untilReady returns the seconds until a watch has shown that many objects as ready.
	untilReady := func(owner client.Object, watched client.ObjectList) func() float64 {
		scale := func(replicas int) {
			patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas))
			require.NoError(t, ns.Client.Patch(t.Context(), owner, patch))
		}
		return func() float64 {
			awaitIdleMachine(t)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			changes, err := e2e.Kube.Watch(ctx, watched, client.InNamespace(ns.Name))
			require.NoError(t, err)
			start, ready := time.Now(), map[types.UID]bool{}
			for scale(size); len(ready) < size; {
				event, open := <-changes.ResultChan()
				require.True(t, open, "the watch has ended with %d ready", len(ready))
				if pod, ok := event.Object.(*corev1.Pod); ok && api.Holds(pod, corev1.PodReady) {
					ready[pod.UID] = true
				} else if unit, ok := event.Object.(*api.Unit); ok && unit.Status.Ready {
					ready[unit.UID] = true
				}
			}
			took := time.Since(start).Seconds()
			changes.Stop()
			scale(0)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				var pods corev1.PodList
				require.NoError(c, ns.Client.List(ctx, &pods))
				assert.Zero(c, len(pods.Items)+len(ns.Units(c)))
			}, 10*time.Minute, time.Second)
			return took
		}
	}
	all := alternate(rounds, untilReady(pool, &api.UnitList{}), untilReady(deployment, &corev1.PodList{}))
	s.addRatios(fmt.Sprintf("from a scale-up to %d ready units", size), in("s", 1), all[0], "a Deployment", all[1], atMost(1.1))
}
