//go:build e2e

package e2e

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// ArenaWorkload is the Workload "arena", whose units run the game server and have the public port "game". A new
// unit replaces an old one as soon as it is ready, which saves each rollout the default minReadyTime.
func ArenaWorkload(replicas int32, args ...string) *api.Workload {
	return &api.Workload{
		ObjectMeta: metav1.ObjectMeta{Name: "arena"},
		Spec: api.WorkloadSpec{
			Replicas: &replicas, PublicPorts: []string{"game"}, Rollout: api.Rollout{MinReadyTime: "0s"},
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				Containers:                    []corev1.Container{ArenaContainer(args...)},
				AutomountServiceAccountToken:  new(false),
				TerminationGracePeriodSeconds: new(int64(2)),
			}},
		},
	}
}

// AwaitWorkload waits until the Workload has a status for its present spec that passes the check. It leaves that
// version of the object in w.
func (ns *Namespace) AwaitWorkload(w *api.Workload, check func(c *assert.CollectT, status api.WorkloadStatus)) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var now api.Workload
		require.NoError(c, ns.Get(w.Name, &now))
		*w = now
		require.Equal(c, w.Generation, w.Status.ObservedGeneration)
		check(c, w.Status)
	}, "the Workload %s", w.Name)
}

// AwaitPool waits until the Workload is Ready, and returns the pods of its units that are not draining.
func (ns *Namespace) AwaitPool(w *api.Workload) (pods []*Pod) {
	ns.t.Helper()
	var names []string
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		assert.True(c, meta.IsStatusConditionTrue(status.Conditions, api.ConditionReady), "%v", status.Conditions)
		assert.Equal(c, status.DesiredReplicas, status.Replicas)
		names = nil
		for _, u := range ns.Units(c) {
			if u.Spec.Workload == w.Name && u.Spec.Origin == api.OriginPool && u.Status.Ready && u.Spec.Drain == nil && u.Spec.LastRun == nil {
				names = append(names, u.Name)
			}
		}
		// The status may still count a unit that has just ended.
		assert.GreaterOrEqual(c, len(names), int(status.DesiredReplicas), "ready units")
	})
	for _, name := range names {
		pods = append(pods, ns.Pod(name))
	}
	return pods
}

// Units lists the namespace's Units.
func (ns *Namespace) Units(t require.TestingT) []api.Unit {
	var list api.UnitList
	require.NoError(t, ns.Client.List(ns.t.Context(), &list))
	return list.Items
}

// Controllers returns the controller's replicas, once both are ready.
func (ns *Namespace) Controllers() (pods []*Pod) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var list corev1.PodList
		require.NoError(c, Kube.List(ns.t.Context(), &list, client.InNamespace(SystemNamespace),
			client.MatchingLabels{api.PartLabel: api.ControllerName}))
		pods = nil
		for _, pod := range list.Items {
			if s := pod.Status.ContainerStatuses; pod.DeletionTimestamp == nil && len(s) == 1 && s[0].Ready {
				pods = append(pods, &Pod{Pod: &pod, t: ns.t})
			}
		}
		assert.Len(c, pods, 2)
	}, "both controllers are ready")
	return pods
}
