package platform

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/platform/cluster"
)

func (f *fixture) node(name string) *corev1.Node {
	node := &corev1.Node{}
	require.NoError(f.t, f.admin.Get(f.ctx, cluster.NodeKey(name), node))
	return node
}

func (f *fixture) patchNode(name, change string) {
	f.patch(f.node(name), change)
	syncStore(f, f.Nodes, corev1.SchemeGroupVersion)
}

// createGlobal creates an object that the fixture's namespace does not hold, and deletes it after the test.
func (f *fixture) createGlobal(fields string) *unstructured.Unstructured {
	object, admin := &unstructured.Unstructured{}, testenv.Client(f.t)
	require.NoError(f.t, yaml.Unmarshal([]byte("{"+fields+"}"), object))
	require.NoError(f.t, admin.Create(f.ctx, object))
	f.t.Cleanup(func() { assert.NoError(f.t, client.IgnoreNotFound(admin.Delete(context.Background(), object))) })
	return object
}

const inPool = "metadata: {labels: {karpenter.sh/nodepool: games}}"

func TestKarpenterCanStartANodeForAPodThatAvoidsOne(t *testing.T) {
	f := newFixture(t)
	f.addNode("n2")
	f.addNode("n3")
	f.patchNode("n3", inPool)
	f.createWorkload("replicas: 1, " + publicTemplate)
	f.converge()
	f.findNoPorts("n2")

	pod := f.waitingPod()
	// These are what Karpenter's validateNodeSelectorTerm refuses.
	for _, term := range pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		assert.Empty(t, term.MatchFields)
		for _, requirement := range term.MatchExpressions {
			assert.NotRegexp(t, `(kubernetes\.io|k8s\.io|karpenter\.sh)/`, requirement.Key)
		}
	}
	for name, want := range map[string]bool{"n1": true, "n2": false, "n3": true} {
		fits, err := nodeaffinity.GetRequiredNodeAffinity(&pod).Match(f.node(name))
		require.NoError(t, err)
		assert.Equal(t, want, fits, name)
	}
}

func TestDoNotDisruptIsTrueOrAbsent(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("replicas: 1, " + template)
	f.converge()
	f.startPods()
	for _, shielded := range []string{"false", "true", "false"} {
		f.patch(&f.pods()[0], "metadata: {labels: {zaroz.dev/shielded: '"+shielded+"'}, annotations: {karpenter.sh/do-not-disrupt: 'false'}}")
		f.converge()
		value, present := f.pods()[0].Annotations[api.DoNotDisrupt]
		assert.Equal(t, shielded == "true", present)
		assert.NotEqual(t, "false", value)
	}
}

// driftingPool is the NodePool games, in which each given node has drifted and has one unit with a player.
func driftingPool(t *testing.T, workloadFields string, nodes ...string) (f *fixture, pool *unstructured.Unstructured, claims map[string]*unstructured.Unstructured) {
	f = newFixture(t)
	testenv.AddKinds(t, cluster.NodePoolKind, cluster.NodeClaimKind)
	pool = f.createGlobal("apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: games}, spec: {disruption: {budgets: [{nodes: 10%}]}}")
	f.createWorkload(fmt.Sprintf("replicas: %d, %s", len(nodes), workloadFields))
	f.converge()
	claims = map[string]*unstructured.Unstructured{}
	for i, pod := range f.pods() {
		node := nodes[i]
		f.addNode(node)
		f.patchNode(node, inPool)
		claims[node] = f.createGlobal("apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: " + node + ", labels: {karpenter.sh/nodepool: games}}," +
			"status: {nodeName: " + node + ", conditions: [{type: Drifted, status: 'True'}]}")
		binding := &corev1.Binding{ObjectMeta: f.meta(pod.Name), Target: corev1.ObjectReference{Kind: "Node", Name: node}}
		require.NoError(t, f.admin.SubResource("binding").Create(f.ctx, &pod, binding))
		f.runContainer(&pod)
		f.reportFree(&pod, node)
		f.report(pod.Name, func(r *api.Report) { r.Quiet, r.Players = false, new(int32(1)) })
	}
	f.converge()
	return f, pool, claims
}

// emptied runs the loop for drift, and returns the nodes that it has marked.
func (f *fixture) emptied() string {
	f.sync()
	_, err := f.loops["drift"].Reconcile(f.ctx, cluster.Key{Name: "games"})
	require.NoError(f.t, err)
	var nodes corev1.NodeList
	require.NoError(f.t, f.admin.List(f.ctx, &nodes))
	var marked []string
	for _, node := range nodes.Items {
		if node.Annotations[api.DriftAnnotation] != "" {
			marked = append(marked, node.Name)
		}
	}
	return strings.Join(marked, " ")
}

func TestDriftedNodesAreEmptiedOneAtATime(t *testing.T) {
	f, _, claims := driftingPool(t, template, "old1", "old2")
	require.Equal(t, "old1", f.emptied())
	require.Equal(t, "old1", f.emptied())

	f.clock.Step(16 * time.Second)
	f.converge()
	i := slices.IndexFunc(f.pods(), func(p corev1.Pod) bool { return p.Spec.NodeName == "" })
	require.GreaterOrEqual(t, i, 0, "a replacement starts")
	require.Equal(t, "old1", f.pods()[i].Annotations[api.AvoidedNodesAnnotation])
	require.Empty(t, f.drains(), "the notice waits for the replacement")
	f.startPods()
	f.converge()
	for _, u := range f.units() {
		assert.Equal(t, u.Status.Node == "old1", u.Spec.Drain != nil, u.Status.Node)
	}

	require.NoError(t, f.admin.Delete(f.ctx, claims["old1"]))
	require.Equal(t, "old2", f.emptied())
	f.patch(claims["old2"], "status: {conditions: []}")
	require.Empty(t, f.emptied(), "the change that made it drift was taken back")
}

func TestDriftLeavesAloneWhatItShould(t *testing.T) {
	f, pool, claims := driftingPool(t, template, "old")
	unit, workload := f.units()[0].Name, f.workload()
	for _, c := range []struct {
		why     string
		object  client.Object
		on, off string
	}{
		{"Karpenter drains it by itself", claims["old"], "spec: {terminationGracePeriod: 2h}", "spec: null"},
		{"a budget forbids all", pool, "spec: {disruption: {budgets: [{nodes: '0'}]}}", "spec: {disruption: {budgets: [{nodes: '0', reasons: [Empty]}]}}"},
		{"a budget forbids drift", pool, "spec: {disruption: {budgets: [{nodes: 0%, reasons: [Drifted], schedule: '@daily'}]}}", "spec: null"},
		{"the user protects the node", f.node("old"), "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}",
			"metadata: {annotations: {zaroz.dev/shields: karpenter.sh/do-not-disrupt}}"},
		{"the user protects the pods", workload, "spec: {template: {metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}}}", "spec: {template: {metadata: null}}"},
	} {
		f.patch(c.object, c.on)
		syncStore(f, f.Nodes, corev1.SchemeGroupVersion)
		require.Empty(t, f.emptied(), c.why)
		f.patch(c.object, c.off)
		syncStore(f, f.Nodes, corev1.SchemeGroupVersion)
	}
	f.report(unit, func(r *api.Report) { r.Quiet = true })
	require.Empty(t, f.emptied(), "nothing holds Karpenter back")
	f.report(unit, func(r *api.Report) { r.Quiet = false })
	require.Equal(t, "old", f.emptied())
}

func TestControllerMayChangeOnlyItsOwnKeysOfANode(t *testing.T) {
	f := newFixture(t)
	f.install("controller/rbac.yaml")
	for _, object := range testenv.Template(t, "controller/policies.yaml") {
		if object.GetName() == "zaroz-controller-nodes" {
			require.NoError(t, f.admin.Create(f.ctx, object))
			t.Cleanup(func() { assert.NoError(t, f.admin.Delete(context.Background(), object)) })
		}
	}
	f.patchNode("n1", "metadata: {labels: {pool: games, zaroz.dev/node-uid: '12345'}}") // Karpenter makes up such a value.
	controller, node := f.as(api.ControllerName, "n1"), f.node("n1")
	for _, c := range []struct{ change, refusal string }{
		{"metadata: {labels: {pool: other}}", "may change only"},
		{"metadata: {labels: {pool: null}}", "may change only"},
		{"metadata: {labels: {zaroz.dev/node-uid: other}}", "may change only"},
		{"metadata: {annotations: {zaroz.dev/public-host: a}}", "may change only"},
		{"spec: {unschedulable: true}", "may change only"},
		{"metadata: {labels: {zaroz.dev/node-uid: " + string(node.UID) + "}}", ""},
		{"metadata: {annotations: {zaroz.dev/drift-since: a, zaroz.dev/spot-warning: b}}", ""},
	} {
		f.awaitVerdict(c.refusal, c.change, func() error { return controller.Patch(f.ctx, node.DeepCopy(), mergePatch(c.change)) })
	}
}
