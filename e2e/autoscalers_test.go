//go:build e2e

package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

func TestRolloutPassesOverAVirtualNode(t *testing.T) {
	virtual := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "fargate", Labels: map[string]string{corev1.LabelOSStable: "linux", "eks.amazonaws.com/compute-type": "fargate"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "eks.amazonaws.com/compute-type", Value: "fargate", Effect: corev1.TaintEffectNoSchedule}}},
	}
	require.NoError(t, Kube.Create(t.Context(), virtual))
	t.Cleanup(func() { assert.NoError(t, Kube.Delete(context.Background(), virtual)) })
	Cluster(t, "kubectl", "-n", SystemNamespace, "rollout", "restart", "daemonset/"+api.AgentName)
	Cluster(t, "kubectl", "-n", SystemNamespace, "rollout", "status", "--timeout=2m", "daemonset/"+api.AgentName)
	awaitSystem(t)

	// Other tests' Workloads may still be draining, so only these lines are certain.
	report, _ := zaroz(t.Context(), "doctor").Output()
	assert.Regexp(t, `(?m)^ok +agents +n1, n2$`, string(report))
	assert.Regexp(t, `(?m)^ok +kernel +n1, n2$`, string(report))
	assert.NotContains(t, string(report), "fargate")
}

func TestDriftedNodeIsEmptiedAndAvoidedByLabel(t *testing.T) {
	ns := NewNamespace(t)
	w := ArenaWorkload(1, exitOnSIGTERM)
	w.Spec.Template.Spec.Affinity = preferring(1)
	var old *Pod
	startOn(t, ns, w, 1, func() { old = ns.AwaitPool(w)[0] })
	t.Cleanup(func() {
		Cluster(t, "kubectl", "annotate", "node", "n1", api.DriftAnnotation+"-")
		Cluster(t, "kubectl", "label", "node", "n1", "n2", api.KarpenterPoolLabel+"-", api.NodeUIDLabel+"-")
	})

	// The cluster has no NodeClaims, so the test marks the node. The controller leaves a mark outside any NodePool alone.
	Cluster(t, "kubectl", "label", "node", "n2", api.KarpenterPoolLabel+"=games")
	Cluster(t, "kubectl", "annotate", "node", "n1", api.DriftAnnotation+"="+time.Now().Add(-time.Minute).UTC().Format(time.RFC3339))
	awaitGone(ns, old.Name, &corev1.Pod{})
	moved := ns.AwaitPool(w)[0]
	assert.Equal(t, "n2", moved.Spec.NodeName)
	term := moved.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0]
	assert.Empty(t, term.MatchFields)
	assert.Contains(t, term.String(), api.NodeUIDLabel)
}

func TestEmptyUnitOfADeploymentDoesNotPinItsNode(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	spec := ArenaPod("", 0, exitOnSIGTERM)
	ns.Create(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "arena"},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: spec.Labels}, Template: templateOf(spec)},
	})
	pod := ns.onlyPod(api.WorkloadLabel, "arena")
	pod.AwaitReason("")
	pod = ns.Pod(pod.Name)
	pins := func(want bool) {
		Eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, want, ns.Pod(pod.Name).Annotations[record.LocalVolumesAnnotation] == "")
		})
	}
	pins(false)
	crowd := ConnectPlayers(t, 1, Route{ControlPlane, UDP, pod.GameAddr(IPv4)})
	pins(true)
	crowd.Finish()
}
