package platform

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
)

// labelNamespace takes the labels as the fields of a YAML map.
func (f *fixture) labelNamespace(labels string) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}
	f.patch(namespace, "metadata: {labels: {"+labels+"}}")
	f.await("the store has the labels", func() bool {
		stored := f.Namespaces.Get(cluster.Key{Name: f.namespace})
		return stored != nil && stored.ResourceVersion == namespace.ResourceVersion
	})
}

// volumeKinds counts the pods by whether they have the CSI volume.
func (f *fixture) volumeKinds() map[bool]int {
	kinds := map[bool]int{}
	for _, pod := range f.pods() {
		kinds[api.UnitMounts(&pod.Spec)[0].CSI]++
	}
	return kinds
}

func TestNamespacesLabelChangesOnlyNewPods(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("replicas: 2, " + template)
	f.startUnits()
	revision := f.workload().Status.Revision

	for _, step := range []struct {
		label, replicas string
		want            map[bool]int
	}{{"allowed", "3", map[bool]int{false: 2, true: 1}}, {"null", "4", map[bool]int{false: 3, true: 1}}} {
		f.labelNamespace("zaroz.dev/units: " + step.label)
		f.patch(f.workload(), "spec: {replicas: "+step.replicas+"}")
		f.startUnits()
		assert.Equal(t, step.want, f.volumeKinds())
		assert.Empty(t, f.drains())
		assert.Equal(t, revision, f.workload().Status.Revision)
	}
}

func TestWorkloadUnderPodSecurityRestricted(t *testing.T) {
	f := newFixture(t)
	f.labelNamespace("pod-security.kubernetes.io/enforce: restricted")
	f.awaitVerdict("violates PodSecurity", "a plain pod", func() error {
		pod := &corev1.Pod{ObjectMeta: f.meta("plain"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "c"}}}}
		return f.admin.Create(f.ctx, pod, client.DryRunAll)
	})
	// The template is pasted from a Deployment that had the hostPath.
	f.createWorkload(`replicas: 1, publicPorts: [game], template: {spec: {
		securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
		volumes: [{name: mine, hostPath: {path: /run/zaroz/units}}],
		containers: [{name: server, image: arena, ports: [{name: game, containerPort: 7777}],
			volumeMounts: [{name: mine, mountPath: /zaroz, subPathExpr: $(POD_UID)/zaroz}],
			securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`)
	f.converge()
	require.Empty(t, f.pods())
	assert.Contains(t, f.units()[0].Status.Message, "zaroz.dev/units=allowed")

	f.labelNamespace("zaroz.dev/units: allowed")
	f.clock.Step(time.Minute)
	f.converge()
	require.Equal(t, map[bool]int{true: 1}, f.volumeKinds())
	assert.Equal(t, corev1.VolumeMount{Name: "mine", MountPath: "/zaroz"}, api.UnitMounts(&f.pods()[0].Spec)[0].VolumeMount)
}

func TestCSIPodOnANodeWithoutAnAgentIsToldWhatToDo(t *testing.T) {
	f := newFixture(t)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "bare"},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	require.NoError(t, f.admin.Create(f.ctx, node))
	defer func() { require.NoError(t, f.admin.Delete(f.ctx, node)) }()
	f.await("the store has the node", func() bool { return f.View.Node("bare").NoAgent })
	const csi = "csi: {driver: zaroz.dev}"
	// A list is in the order of the names. The last pod has no label, so the controller does not watch it.
	for _, p := range [][3]string{{"host-path", "bare", "hostPath: {path: /tmp}"}, {"no-node", "''", csi}, {"on-n1", "n1", csi}, {"stuck", "bare", csi}} {
		f.create(`apiVersion: v1, kind: Pod, metadata: {name: ` + p[0] + `},
			spec: {nodeName: ` + p[1] + `, volumes: [{name: zaroz, ` + p[2] + `}], containers: [{name: server, image: arena}]}`)
	}
	f.clock.Step(view.AgentGrace)
	_, err := f.loops["driver"].Reconcile(f.ctx, cluster.Key{Name: f.namespace})
	require.NoError(t, err)
	assert.Contains(t, f.awaitEvent("VolumeRefused"), "no agent runs on node bare")
	// Events are sent in order, so one about another pod would be there by now.
	var events corev1.EventList
	require.NoError(t, f.admin.List(f.ctx, &events, client.MatchingFields{"reason": "VolumeRefused"}))
	require.Len(t, events.Items, 1)
	assert.Equal(t, "stuck", events.Items[0].InvolvedObject.Name)
}

func TestAgentEndsAReplicaSetsUnitWithEitherVolume(t *testing.T) {
	f := newFixture(t)
	f.install("agent/rbac.yaml", "agent/own-node-policy.yaml")
	agent := f.as(api.AgentName, "n1")
	for _, c := range []struct{ name, volume, verdict string }{
		{"other", "csi: {driver: secrets.example.com}", "may delete only"},
		{"csi", "csi: {driver: zaroz.dev}", ""},
		{"host-path", "hostPath: {path: /run/zaroz/units}", ""},
	} {
		f.create(`apiVersion: v1, kind: Pod,
			metadata: {name: ` + c.name + `, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: r, controller: true}]},
			spec: {nodeName: n1, volumes: [{name: zaroz, ` + c.volume + `}], containers: [{name: server, image: arena}]}`)
		f.awaitVerdict(c.verdict, c.name, func() error { return agent.Delete(f.ctx, &corev1.Pod{ObjectMeta: f.meta(c.name)}) })
	}
}
