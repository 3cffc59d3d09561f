package platform

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
)

// install creates the cluster-wide objects of some templates of the chart. Their policies hold only in the fixture's namespace.
func (f *fixture) install(files ...string) {
	for _, file := range files {
		for _, obj := range testenv.Template(f.t, file) {
			if obj.GetKind() == "ValidatingAdmissionPolicyBinding" {
				here := map[string]string{corev1.LabelMetadataName: f.namespace}
				require.NoError(f.t, unstructured.SetNestedStringMap(obj.Object, here, "spec", "matchResources", "namespaceSelector", "matchLabels"))
			}
			if obj.GetNamespace() == "" {
				require.NoError(f.t, f.admin.Create(f.ctx, obj))
				f.t.Cleanup(func() { assert.NoError(f.t, f.admin.Delete(context.Background(), obj)) })
			}
		}
	}
}

// as returns a client that makes dry runs as one of Zaroz's service accounts, with a token from that node.
func (f *fixture) as(account, node string) client.Client {
	return f.asAccountOf("zaroz-system", account, node)
}

func (f *fixture) asAccountOf(namespace, account, node string) client.Client {
	config := testenv.Config(f.t)
	config.Impersonate = rest.ImpersonationConfig{
		UserName: "system:serviceaccount:" + namespace + ":" + account, Extra: map[string][]string{"authentication.kubernetes.io/node-name": {node}},
	}
	c, err := client.New(config, client.Options{Scheme: f.admin.Scheme(), DryRun: new(true)})
	require.NoError(f.t, err)
	return c
}

func mergePatch(text string) client.Patch {
	data, _ := yaml.YAMLToJSON([]byte(text)) // The API server refuses what comes of a mistake here.
	return client.RawPatch(types.MergePatchType, data)
}

// awaitVerdict waits until a request is refused with a text, or for "" allowed. Roles and policies take a moment to hold.
func (f *fixture) awaitVerdict(want, what string, request func() error) {
	f.t.Helper()
	var err error
	f.t.Cleanup(func() { f.t.Log(what, ": ", err) })
	f.await(what, func() bool {
		err = request()
		return want == "" && err == nil || want != "" && strings.Contains(fmt.Sprint(err), want)
	})
}

func TestAgentAnswersOnlyItsOwnOffers(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: offered}, spec: {workload: arena}")
	f.converge()
	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: waiting}, spec: {workload: arena}")
	f.install("agent/rbac.yaml", "agent/own-node-policy.yaml")
	own, other := f.as(api.AgentName, "n1"), f.as(api.AgentName, "n2")
	answer := func(agent client.Client, name, status string) func() error {
		return func() error {
			return agent.Status().Patch(f.ctx, &api.Allocation{ObjectMeta: f.meta(name)}, mergePatch("status: "+status))
		}
	}
	label := func(labels string) func() error {
		return func() error {
			return own.Status().Patch(f.ctx, &corev1.Pod{ObjectMeta: f.meta("a")}, mergePatch("metadata: {labels: "+labels+"}"))
		}
	}
	const accept = "{phase: Allocated, unit: a}"
	f.awaitVerdict("its own node, which is n2", "another node", answer(other, "offered", accept))
	f.awaitVerdict("its own node", "no offer", answer(own, "waiting", accept))
	f.awaitVerdict("for the candidate", "another unit", answer(own, "offered", "{phase: Allocated, unit: b}"))
	f.awaitVerdict("for the candidate", "an end", answer(own, "offered", "{phase: Allocated, unit: a, end: {reason: lost}}"))
	f.awaitVerdict("may change only", "another label", label("{app: bank}"))
	f.awaitVerdict("", "an acceptance", answer(own, "offered", accept))
	f.awaitVerdict("", "a refusal", answer(own, "offered", "{declined: t}"))
	f.awaitVerdict("", "the match's label", label("{zaroz.dev/allocation: m1}"))
	f.patch(&corev1.Pod{ObjectMeta: f.meta("a")}, "metadata: {labels: {zaroz.dev/allocation: m1}}")
	f.awaitVerdict("", "its removal", label("{zaroz.dev/allocation: null}"))

	require.NoError(t, answer(f.admin, "offered", accept)())
	f.awaitVerdict("", "a roster", answer(own, "offered", "{revision: 2}"))
	f.awaitVerdict("for the candidate", "a retraction", answer(own, "offered", "{phase: Pending, unit: null}"))
	al := &api.Allocation{ObjectMeta: f.meta("waiting")}
	assert.ErrorContains(t, own.Patch(f.ctx, al, mergePatch("spec: {userData: 1}")), "cannot patch")
	assert.ErrorContains(t, own.Delete(f.ctx, al), "cannot delete")
	assert.ErrorContains(t, own.Create(f.ctx, f.want("new")), "cannot create")
}

func TestOnlyTheControllerWritesItsFields(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.startAgent(0)
	f.allocate("match")
	f.install("controller/rbac.yaml", "controller/allocation-policy.yaml")
	user, controller := client.NewDryRunClient(f.admin), f.as(api.ControllerName, "n1")
	match := f.allocations()[0]
	create := func(c client.Client, change func(*api.AllocationSpec)) func() error {
		return func() error {
			al := &api.Allocation{ObjectMeta: f.meta("new"), Spec: api.AllocationSpec{Workload: "arena"}}
			change(&al.Spec)
			return c.Create(f.ctx, al)
		}
	}
	edit := func(patch string) func() error {
		return func() error { return user.Patch(f.ctx, match.DeepCopy(), mergePatch(patch)) }
	}
	expires := func(s *api.AllocationSpec) { s.Expires = match.Spec.Expires }
	f.awaitVerdict("spec.expires is written by the controller", "expires", create(user, expires))
	f.awaitVerdict("spec.candidate is written", "a candidate", create(user, func(s *api.AllocationSpec) { s.Candidate = match.Spec.Candidate }))
	f.awaitVerdict("spec.candidate is written", "another unit", edit("spec: {candidate: {unit: b}}"))
	f.awaitVerdict("id cannot be changed", "another id", edit("spec: {id: other}"))
	editUnit := func(patch string) func() error {
		return func() error { return user.Patch(f.ctx, f.unit("a"), mergePatch(patch)) }
	}
	f.awaitVerdict("spec.released is written", "a Unit's field", editUnit("spec: {released: t}"))
	f.awaitVerdict("", "a stop", editUnit("spec: {stopped: true}"))
	f.awaitVerdict("", "a plain one", create(user, func(*api.AllocationSpec) {}))
	f.awaitVerdict("", "a roster", edit(`spec: {userDataJSON: "2", backfill: {id: b, userData: 3}}`))
	f.awaitVerdict("", "the controller", create(controller, expires))
	for _, name := range []string{api.ControllerName, api.AgentName} {
		f.create(fmt.Sprintf("apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s}, "+
			"roleRef: {kind: ClusterRole, name: zaroz-controller}, subjects: [{kind: ServiceAccount, name: %[1]s}]", name))
		f.awaitVerdict("spec.expires is written", "a team's own "+name, create(f.asAccountOf(f.namespace, name, "n1"), expires))
	}

	remove := func(c client.Client) func() error { return func() error { return c.Delete(f.ctx, &match) } }
	f.awaitVerdict("older than the match", "a controller of the first release", remove(controller))
	refusal := remove(controller)()
	assert.False(t, apierrors.IsInvalid(refusal) || apierrors.IsForbidden(refusal), "its caller would get 400 or 403, and give up")
	f.awaitVerdict("", "a user's release", remove(user))
	require.NoError(t, f.admin.Status().Patch(f.ctx, &match, mergePatch("status: {phase: Ended, end: {reason: released}}")))
	f.awaitVerdict("", "an end", remove(controller))
}

func TestSavedAllocationOfTheFirstReleaseCanBeCreatedAgain(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	agent := f.startAgent(0)
	f.install("controller/allocation-policy.yaml")
	const saved = `apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: %s}, spec: {workload: arena, userData: [ann], %s
  candidate: {unit: gone, version: "7", token: t, since: "2020-01-01T00:00:00.000000Z", %s}}`
	f.awaitVerdict("spec.candidate is written", "an offer to a node", func() error {
		obj := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{"+saved+"}", "offer", "", "node: n1"), obj))
		return f.admin.Create(f.ctx, obj, client.DryRunAll)
	})
	f.create(fmt.Sprintf(saved, "applied", "", ""))
	f.create(fmt.Sprintf(saved, "requested", `expires: "2020-01-01T00:00:10.000000Z",`, ""))

	// The fixture's controller is no service account, so the policy would hold for it too.
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "zaroz-controller-fields"}}
	f.patch(binding, "spec: {validationActions: [Audit]}")
	f.awaitVerdict("", "the policy is off", func() error {
		return f.admin.Patch(f.ctx, f.unit("a"), mergePatch("spec: {released: t}"), client.DryRunAll)
	})
	f.await("it has a unit, as in that release", func() bool { f.converge(); return agent.roster("a") == `["ann"]` })
	assert.Len(t, f.allocations(), 1, "nobody waits for the one that came over HTTPS")
}

func TestOnlyTheControllerIsSparedTheCheckOfDepth(t *testing.T) {
	f := newFixture(t)
	f.install("controller/rbac.yaml", "controller/user-data-policy.yaml")
	f.create("apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: own}, " +
		"roleRef: {kind: ClusterRole, name: zaroz-controller}, subjects: [{kind: ServiceAccount, name: zaroz-controller}]")
	deep := strings.Repeat("[", api.MaxUserDataDepth+1) + strings.Repeat("]", api.MaxUserDataDepth+1)
	create := func(c client.Client) func() error {
		return func() error {
			return c.Create(f.ctx, &api.Allocation{ObjectMeta: f.meta("match"), Spec: api.AllocationSpec{Workload: "arena", UserData: api.UserData{Text: deep}}})
		}
	}
	f.awaitVerdict("nested", "a user", create(client.NewDryRunClient(f.admin)))
	f.awaitVerdict("nested", "a team's own account of that name", create(f.asAccountOf(f.namespace, api.ControllerName, "n1")))
	f.awaitVerdict("", "the controller", create(f.as(api.ControllerName, "n1")))
}

func TestEditThatSetsBothFormsOfUserDataIsRefused(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.admin.Create(f.ctx, &api.Allocation{ObjectMeta: f.meta("match"), Spec: f.want("match").Spec}))
	f.install("controller/user-data-policy.yaml")
	edit := func(patch string) func() error {
		return func() error {
			return f.admin.Patch(f.ctx, &api.Allocation{ObjectMeta: f.meta("match")}, mergePatch(patch), client.DryRunAll)
		}
	}
	f.awaitVerdict("remove the one", "both", edit("spec: {userData: [ann]}"))
	f.awaitVerdict("", "the other form", edit("spec: {userData: [ann], userDataJSON: null}"))
	f.awaitVerdict("", "the same form", edit(`spec: {userDataJSON: "2"}`))
}
