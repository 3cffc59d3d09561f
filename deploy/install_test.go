//go:build full

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/internal/testenv"
)

// cluster is an API server for one test, without Zaroz at first.
type cluster struct {
	*testenv.Cluster
	t *testing.T
	// helm is the program, and takeOver the flags that docs/helm.md gives for it.
	helm     string
	takeOver []string
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	return &cluster{Cluster: testenv.NewCluster(t), t: t}
}

func withEachHelm(t *testing.T, test func(*testing.T, *cluster)) {
	t.Parallel()
	for helm, takeOver := range map[string][]string{"helm": {"--take-ownership", "--server-side=false"}, "helm3": {"--take-ownership"}} {
		t.Run(helm, func(t *testing.T) {
			c := newCluster(t)
			c.helm, c.takeOver = helm, takeOver
			test(t, c)
		})
	}
}

func (c *cluster) tryInstall(namespace, chart, values string, flags ...string) error {
	_, err := c.Try(c.helm, append([]string{
		"upgrade", "--install", "zaroz", chart, "--namespace", namespace, "--create-namespace", "--values", writeFile(c.t, "values.yaml", values),
	}, flags...)...)
	return err
}

func (c *cluster) install(namespace, chart, values string, flags ...string) {
	c.t.Helper()
	require.NoError(c.t, c.tryInstall(namespace, chart, values, flags...))
}

// live returns the objects of a manifest as the cluster has them. It leaves out those that do not exist.
func (c *cluster) live(m manifest) manifest {
	live := manifest{}
	for key, want := range m {
		object := want.DeepCopy()
		err := c.Client.Get(c.t.Context(), client.ObjectKeyFromObject(want), object)
		require.NoError(c.t, client.IgnoreNotFound(err))
		if err == nil {
			live[key] = object
		}
	}
	return live
}

func (c *cluster) released(namespace string) manifest {
	return parseAll(c.t, c.Run(c.helm, "get", "manifest", "zaroz", "--namespace", namespace))
}

// versions returns what changes with each write of a spec. The API server itself writes the status of a CRD or a
// FlowSchema, at a time of its choosing, so for the kinds that count generations that is the generation.
func (m manifest) versions() map[string]string {
	versions := map[string]string{}
	for key, object := range m {
		if versions[key] = fmt.Sprint(object.GetUID(), " ", object.GetGeneration()); object.GetGeneration() == 0 {
			versions[key] += " " + object.GetResourceVersion()
		}
	}
	return versions
}

// requireAsFresh requires that each object is as if it had been created from the manifest, with nothing left over.
func (c *cluster) requireAsFresh(m manifest) {
	c.t.Helper()
	live := c.live(m)
	require.Len(c.t, live, len(m))
	for key, want := range m {
		// A dry run of a replacement fills in the defaults, and keeps what the cluster has assigned.
		var fresh *unstructured.Unstructured
		require.NoError(c.t, retry.RetryOnConflict(retry.DefaultRetry, func() error { // The API server may write a status.
			fresh = want.DeepCopy()
			fresh.SetResourceVersion(c.live(manifest{key: want})[key].GetResourceVersion())
			return c.Client.Update(c.t.Context(), fresh, client.DryRunAll)
		}), key)
		assert.Equal(c.t, content(fresh), content(live[key]), key)
	}
}

func content(object *unstructured.Unstructured) map[string]any {
	fields := object.DeepCopy().Object
	delete(fields, "metadata")
	delete(fields, "status")
	return fields
}

// saved has what a user would lose with the CRDs.
const saved = `
{apiVersion: zaroz.dev/v1, kind: Workload, metadata: {name: arena, namespace: default}, spec: {` + template + `}}
---
{apiVersion: zaroz.dev/v1, kind: Unit, metadata: {name: world, namespace: default}, spec: {workload: arena}}
---
{apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match, namespace: default}, spec: {workload: arena}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: save-world, namespace: default, labels: {zaroz.dev/workload: arena, zaroz.dev/key: world}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`

// save creates the saved objects, and returns a function that requires them to be still there.
func (c *cluster) save() (stillThere func()) {
	objects := parseAll(c.t, saved)
	for key, object := range objects {
		await(c.t, key+" can be created", func() bool { return c.Client.Create(c.t.Context(), object) == nil })
	}
	return func() {
		c.t.Helper()
		live := c.live(objects)
		require.Equal(c.t, objects.versions(), live.versions())
		for key, object := range live {
			require.Nil(c.t, object.GetDeletionTimestamp(), key)
		}
	}
}

// awaitNewFields waits until a Workload may have a field that the first release lacked.
func (c *cluster) awaitNewFields() {
	await(c.t, "the CRD has the new field", func() bool { return c.tryNewField() == nil })
}

func (c *cluster) tryNewField() error {
	w := workload(c.t, "rollout: {maxSurge: 2}, "+template)
	w.SetNamespace("default")
	return c.Client.Create(c.t.Context(), w, client.DryRunAll, client.FieldValidation("Strict"))
}

// firstRelease returns a file of the first release.
func firstRelease(t *testing.T, path string) string {
	content, err := exec.Command("git", "show", "96a64db:"+path).Output()
	require.NoError(t, err, "this test needs the commit 96a64db: clone with git, or run git fetch --unshallow")
	return string(content)
}

func TestInstallUpgradeAndUninstall(t *testing.T) {
	withEachHelm(t, func(t *testing.T, c *cluster) {
		old := filepath.Join(t.TempDir(), "chart")
		require.NoError(t, os.CopyFS(old, os.DirFS("chart")))
		const crd = "crds/zaroz.dev_workloads.yaml"
		require.NoError(t, os.WriteFile(filepath.Join(old, "files", crd), []byte(firstRelease(t, "deploy/"+crd)), 0o600))
		c.install("ops", old, "")
		stillThere := c.save()
		require.ErrorContains(t, c.tryNewField(), `unknown field "spec.rollout"`)

		chart, err := pack(t, "v2.0.0", "localhost/zaroz:v2.0.0")
		require.NoError(t, err)
		c.install("ops", chart, "", "--reuse-values")
		c.awaitNewFields()
		assert.Equal(t, "localhost/zaroz:v2.0.0", c.live(c.released("ops")).agent(t).Spec.Containers[0].Image)
		c.requireConfined("ops")

		c.install("ops", chart, everyValue)
		objects := c.released("ops")
		c.requireAsFresh(objects)
		before := c.live(objects).versions()
		c.install("ops", chart, everyValue)
		require.Equal(t, before, c.live(objects).versions(), "a second upgrade changes nothing")
		c.install("ops", chart, "", "--reset-values")
		objects = c.released("ops")
		c.requireAsFresh(objects)

		// The guard's absence shows that Helm does not even try.
		c.Run("kubectl", "delete", "validatingadmissionpolicybinding", "zaroz-keep-crds")
		c.Run(c.helm, "uninstall", "zaroz", "--namespace=ops")
		left := c.live(objects)
		assert.Len(t, left, 3)
		for key, object := range left {
			assert.Equal(t, "CustomResourceDefinition", object.GetKind(), key)
			assert.Nil(t, object.GetDeletionTimestamp(), key)
		}
		stillThere()

		c.install("ops", chart, "")
		c.requireAsFresh(objects)
		stillThere()
	})
}

func TestInstallTakesOverTheFirstRelease(t *testing.T) {
	text := firstRelease(t, "deploy/zaroz.yaml")
	withEachHelm(t, func(t *testing.T, c *cluster) {
		c.Run("kubectl", "apply", "--filename", writeFile(t, "zaroz.yaml", text))
		c.Run("kubectl", "--namespace=zaroz-system", "patch", "daemonset/zaroz-agent", "--type=json",
			`--patch=[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--max-flows=1000"}]`)
		stillThere, applied := c.save(), parseAll(t, text)
		before := c.live(applied)

		const values = "agent: {flags: {max-flows: 1000}}"
		require.ErrorContains(t, c.tryInstall("zaroz-system", "chart", values), "cannot be imported")
		require.ErrorContains(t, c.tryInstall("ops", "chart", values, c.takeOver...), "pass --namespace zaroz-system")
		require.ErrorContains(t, c.tryInstall("zaroz-system", "chart", "", c.takeOver...), "set agent.flags.max-flows")
		require.Equal(t, before.versions(), c.live(applied).versions(), "a refused install changes nothing")

		c.install("zaroz-system", "chart", values, c.takeOver...)
		c.requireAsFresh(c.released("zaroz-system"))
		after := c.live(applied)
		for key, object := range before {
			require.Equal(t, object.GetUID(), after[key].GetUID(), key)
			if object.GetKind() != "Namespace" {
				assert.Equal(t, "zaroz", after[key].GetAnnotations()["meta.helm.sh/release-name"], key)
			}
		}
		c.awaitNewFields()
		c.requireConfined("zaroz-system")

		// From now on, no flag is needed, and what leaves the values leaves the cluster.
		c.install("zaroz-system", "chart", "{image: {tag: v3}, agent: {env: {GOGC: null}, resources: null}, controller: {replicas: 3}}")
		c.requireAsFresh(c.released("zaroz-system"))
		c.Run(c.helm, "uninstall", "zaroz", "--namespace=zaroz-system")
		stillThere()
	})
}

// applyTwice requires a second kubectl apply of the objects to change nothing.
func (c *cluster) applyTwice(objects manifest, flags ...string) {
	args := append([]string{"apply"}, flags...)
	c.Run("kubectl", args...)
	before := c.live(objects).versions()
	require.Len(c.t, before, len(objects))
	for line := range strings.Lines(c.Run("kubectl", args...)) {
		// kubectl always sends a budget's selector again.
		if !strings.HasPrefix(line, "poddisruptionbudget") {
			assert.NotContains(c.t, line, "configured", "spell out each default inside a list, such as a rule's scope")
		}
	}
	assert.Equal(c.t, before, c.live(objects).versions())
}

func TestInstallRefusesWhatWouldNotWork(t *testing.T) {
	c := newCluster(t)
	c.helm = "helm"
	c.Run("kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=baseline")
	require.ErrorContains(t, c.tryInstall("default", "chart", ""), "kubectl label --overwrite namespace default pod-security.kubernetes.io/enforce=privileged")

	text, err := os.ReadFile("zaroz-csi.yaml")
	require.NoError(t, err)
	c.applyTwice(parseAll(t, string(text)), "--server-side", "--filename=zaroz-csi.yaml")
	for _, values := range []string{"", "csi: {enabled: true, kubeletDir: /other}"} {
		require.ErrorContains(t, c.tryInstall("zaroz-system", "chart", values, "--take-ownership"), "set csi.enabled and csi.kubeletDir")
	}
	// Whoever forgets --server-side=false can run the command again with it.
	require.ErrorContains(t, c.tryInstall("zaroz-system", "chart", "csi: {enabled: true}", "--take-ownership"), `conflict with "kubectl"`)
	c.install("zaroz-system", "chart", "{csi: {enabled: true}, image: {repository: zaroz}}", "--take-ownership", "--server-side=false")
	assert.Equal(t, "1", c.Run("kubectl", "--namespace=zaroz-system", "get", "daemonset/zaroz-agent", "--output=jsonpath={.metadata.generation}"),
		"with the same image, taking over restarts no agent")

	c.Run("kubectl", "label", "namespace", "default", "zaroz.dev/units=Allowed")
	require.ErrorContains(t, c.tryInstall("zaroz-system", "chart", "image: {tag: v2}"), "the CSI driver, which the namespace default uses")
}

func TestInstallByKustomizeIntoAnotherNamespace(t *testing.T) {
	c, overlay := newCluster(t), t.TempDir()
	here, err := os.Getwd()
	require.NoError(t, err)
	base, err := filepath.Rel(overlay, here)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"),
		[]byte("{namespace: ops, resources: ["+base+"], images: [{name: zaroz, newName: registry.example/zaroz, newTag: v1}]}"), 0o600))
	text := c.Run("kubectl", "kustomize", overlay)
	assert.NotContains(t, text, "zaroz-system")
	objects := parseAll(t, text)
	assert.Equal(t, "registry.example/zaroz:v1", objects.agent(t).Spec.Containers[0].Image)
	c.applyTwice(objects, "--kustomize", overlay)
	c.save()
	c.requireConfined("ops")
}

// requireConfined requires the admission policies to know the agents and the controller of a namespace. It needs the
// saved objects.
func (c *cluster) requireConfined(namespace string) {
	t, ctx := c.t, c.t.Context()
	as := func(account string) client.Client {
		config := rest.CopyConfig(c.Config)
		config.Impersonate = rest.ImpersonationConfig{
			UserName: "system:serviceaccount:" + namespace + ":" + account, Extra: map[string][]string{"authentication.kubernetes.io/node-name": {"n1"}},
		}
		confined, err := client.New(config, client.Options{DryRun: new(true)})
		require.NoError(t, err)
		return confined
	}
	agent, controller, objects := as("zaroz-agent"), as("zaroz-controller"), parseAll(t, saved)
	node := parse(t, "{apiVersion: v1, kind: Node, metadata: {name: n1}}")
	require.NoError(t, c.Client.Create(ctx, node))
	patch := func(text string) client.Patch { return client.RawPatch(client.Merge.Type(), []byte(text)) }
	agentPod := func(namespace string) error {
		template := parseAll(t, c.Run("kubectl", "get", "daemonsets", "--all-namespaces", "--output=jsonpath={.items[0]}")).agent(t)
		pod := &corev1.Pod{Spec: template.Spec}
		pod.Namespace, pod.Name = namespace, "agent"
		return c.Client.Create(ctx, pod, client.DryRunAll)
	}

	for want, request := range map[string]func() error{
		"'zaroz-agent-own-node' denied": func() error {
			return agent.Status().Patch(ctx, objects["Unit/world"], patch(`{"status": {"ready": true}}`))
		},
		"'zaroz-agent-own-offers' denied": func() error {
			return agent.Status().Patch(ctx, objects["Allocation/match"], patch(`{"status": {"declined": "x"}}`))
		},
		"'zaroz-controller-nodes' denied": func() error { return controller.Patch(ctx, node, patch(`{"spec": {"unschedulable": true}}`)) },
		// The name of the agents' account is worth nothing in another namespace.
		"'zaroz-unit-mount' denied": func() error { return agentPod("default") },
	} {
		await(t, "a request is refused with: "+want, func() bool { return strings.Contains(fmt.Sprint(request()), want) })
	}
	await(t, "the agent's own pod is admitted", func() bool { return agentPod(namespace) == nil })
}
