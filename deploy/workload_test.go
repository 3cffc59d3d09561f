package deploy

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
)

const template = "template: {spec: {containers: [{name: game, image: game}]}}"

func container(fields string) string {
	return "template: {spec: {containers: [{name: game, image: game, " + fields + "}]}}"
}

func pod(fields string) string {
	return "template: {spec: {containers: [{name: game, image: game}], " + fields + "}}"
}

func workload(t *testing.T, spec string) *unstructured.Unstructured {
	return parse(t, "{apiVersion: zaroz.dev/v1, kind: Workload, metadata: {generateName: w-}, spec: {"+spec+"}}")
}

// store creates a Workload, and reads it as the controller does.
func store(t *testing.T, c client.Client, spec string) (w api.Workload) {
	object := workload(t, spec)
	require.NoError(t, c.Create(t.Context(), object), spec)
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(object), &w))
	require.Empty(t, w.Fault, spec)
	return w
}

// The API server's own verdict on each template, as a pod, is the reference.
func TestATemplateIsRefusedExactlyIfItsPodIs(t *testing.T) {
	c := installPolicies(t)
	for _, row := range [][2]string{
		{container("resources: {limits: {cpu: 0.5, memory: 1.5Gi, example.com/gpu: 1}, requests: {cpu: 250m, memory: 1e9}}"), ""},
		{container("resources: {limits: {cpu: 0.25}, requests: {cpu: 0.001}}"), ""},
		{pod("volumes: [{name: tmp, emptyDir: {sizeLimit: 0.5}}]"), ""},
		{container("env: [{name: MAP, value: a}, {name: MAP, value: b}, {name: my.var-1}]"), ""},
		{container("ports: [{name: a, containerPort: 1}, {name: b-2, containerPort: 1}, {containerPort: 65535, protocol: UDP}, {containerPort: 2}]"), ""},
		{pod("imagePullSecrets: [{name: a}, {name: a}], hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]"), ""},
		{pod("tolerations: [{operator: Exists}], dnsPolicy: Default, nodeSelector: {kubernetes.io/os: linux}"), ""},
		{container("livenessProbe: {exec: {command: [a]}}, readinessProbe: {tcpSocket: {port: 1}, successThreshold: 2}"), ""},
		{"template: {metadata: {creationTimestamp: null, labels: {a: ''}, annotations: {Example.com/A: b c}}, spec: {containers: [{name: a, image: a}]}}", ""},

		{container("ports: [{containerPort: 7000, protocol: udp}]"), "container game, ports: protocol must be TCP, UDP or SCTP, in capitals"},
		{container("ports: [{containerPort: 7000, protocol: TCPUDP}]"), "list the port twice"},
		{container("ports: [{containerPort: 70000}]"), "from 1 to 65535"},
		{container("ports: [{containerPort: 0}]"), "from 1 to 65535"},
		{container("ports: [{containerPort: 1, hostPort: 65536}]"), "from 1 to 65535"},
		{container("ports: [{name: gamePort, containerPort: 1}]"), `"gamePort" must have at most 15 lower-case`},
		{container("ports: [{name: sixteen-letters-x, containerPort: 1}]"), "at most 15"},
		{container("ports: [{name: '7000', containerPort: 1}]"), "a letter among them"},
		{container("ports: [{name: a, containerPort: 1}, {name: a, containerPort: 1, protocol: UDP}]"), "two are named a"},
		{pod("initContainers: [{name: init, image: a, ports: [{containerPort: 1, protocol: tcp}]}]"), "container init, ports"},
		{"template: {spec: {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 2}]}]}}", "must equal"},
		{pod("initContainers: [{name: game, image: a}]"), "two containers are named game"},
		{pod("initContainers: [{name: Load_Map, image: a}]"), `"Load_Map"`},
		{pod("initContainers: [{name: init}]"), "init needs an image"},
		{pod("initContainers: [{name: init, image: 'a '}]"), "no blanks"},
		{pod("volumes: [{name: saveData, emptyDir: {}}]"), `"saveData"`},
		{pod("dnsPolicy: clusterFirst"), "dnsPolicy must be"},
		{pod("tolerations: [{operator: exists}]"), "a toleration's operator"},
		{pod("nodeSelector: {pool: big nodes}"), `"pool: big nodes" is not valid`},
		{"template: {metadata: {labels: {build: 1.0+2}}, spec: {containers: [{name: a, image: a}]}}", `"build: 1.0+2" is not valid`},
		{"template: {metadata: {annotations: {a b: c}}, spec: {containers: [{name: a, image: a}]}}", `annotation "a b"`},
		{container("imagePullPolicy: always"), "imagePullPolicy must be"},
		{container("env: [{name: A=b}]"), "a name without ="},
		{container(`env: [{name: "A\nB"}]`), `env "A B"`},
		{container("env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"), "either value or valueFrom"},
		{container("volumeMounts: [{name: save, mountPath: /save}]"), "mounts save, which is neither"},
		{container("resources: {limits: {cpu: 0.5}, requests: {cpu: 600m}}"), "request for cpu is above its limit"},
		{container("resources: {limits: {cpu: -1}}"), "from 0 on"},
		{container("resources: {limits: {cpu: true}}"), "must be an amount"},
		{container("resources: {limits: {memory: 1GB}}"), "resources.limits.memory"},
		{container("resources: {limits: {mem: 1Gi}}"), "mem is no resource"},
		{container("livenessProbe: {periodSeconds: 5}"), "exactly one of"},
		{container("livenessProbe: {tcpSocket: {port: 1}, successThreshold: 2}"), "successThreshold must be 1"},
	} {
		spec, refusal := row[0], row[1]
		if refusal == "" {
			w := store(t, c, spec)
			made := &corev1.Pod{ObjectMeta: w.Spec.Template.ObjectMeta, Spec: w.Spec.Template.Spec}
			made.Name = "a"
			assert.NoError(t, c.Create(t.Context(), made, client.DryRunAll), spec)
			continue
		}
		assert.ErrorContains(t, c.Create(t.Context(), workload(t, spec), client.DryRunAll), refusal, spec)
		asPod := &unstructured.Unstructured{Object: workload(t, spec).Object["spec"].(map[string]any)["template"].(map[string]any)}
		asPod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
		asPod.SetName("a")
		assert.Error(t, c.Create(t.Context(), asPod, client.DryRunAll), "a pod would take %s", spec)
	}
}

func TestWrongFieldsAreRefusedWithTheCause(t *testing.T) {
	c := installPolicies(t)
	for fields, refusal := range map[string]string{
		"drainTimeout: 90":                     "a number needs its unit, as in 90s",
		"idleTimeout: 90":                      "90s",
		"startTimeout: 90":                     "90s",
		"noShowTimeout: 90":                    "90s",
		"quietAfter: 90":                       "90s",
		"rollout: {minReadyTime: 90}":          "90s",
		"startTimeout: 0":                      "write never",
		"quietAfter: 0":                        "from 1s to 24h",
		"userData: {a: 1}, userDataJSON: '{}'": "both set: remove one",
		"spare: -1":                            "spec.spare",
		"spare: '2'":                           "without quotes",
		"spare: 0%":                            "from 1% on",
		"spare: 2.5%":                          "whole percentage",
		"onDemand: true":                       "onDemand needs maxReplicas",
		"scheduling: Packed":                   `supported values: "packed", "spread"`,
		"restart: always":                      `supported values: "never", "onFailure"`,
		"rollout: {maxSurge: 0, maxUnavailable: 0%}":       "cannot both be 0",
		"rollout: {maxSurge: -1}":                          "spec.rollout.maxSurge",
		"rollout: {maxUnavailable: 101%}":                  "spec.rollout.maxUnavailable",
		"rollout: {limit: 10}":                             "such as 10%",
		"rollout: {limit: 110%}":                           "from 0% to 100%",
		"rollout: {minReadyTime: never}":                   "limit: 0%",
		"rollout: {allocated: wait}":                       `supported values: "drain", "keep"`,
		"volumeClaimTemplates: [{metadata: {name: save}}]": "each needs spec.accessModes",
	} {
		assert.ErrorContains(t, c.Create(t.Context(), workload(t, fields+", "+template), client.DryRunAll), refusal, fields)
	}
	for _, kind := range []string{"Unit", "Allocation"} {
		both := parse(t, "{apiVersion: zaroz.dev/v1, kind: "+kind+", metadata: {name: a}, spec: {workload: w, userData: 1, userDataJSON: '1'}}")
		assert.ErrorContains(t, c.Create(t.Context(), both, client.DryRunAll), "both set", kind)
	}
}

func TestFieldsAreReadAsTheyWereWritten(t *testing.T) {
	c := installPolicies(t)
	spec := store(t, c, `spare: 2, idleTimeout: 0, drainTimeout: 0, rollout: {minReadyTime: 0, limit: 0, maxSurge: 0},
		volumeClaimTemplates: [{metadata: {name: save}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], `+
		container("resources: {limits: {cpu: 0.5}}, volumeMounts: [{name: save, mountPath: /save}, {name: zaroz, mountPath: /z}]")).Spec
	drainTimeout, _ := spec.DrainTimeout.Or(time.Hour)
	assert.Equal(t, []time.Duration{0, 0, 0}, []time.Duration{spec.IdleTimeout.Duration, drainTimeout, spec.Rollout.ReadyTime()})
	assert.Equal(t, []int{2, 0, 0, 1}, []int{spec.Spares(100), spec.Rollout.Percent(), spec.Rollout.Surge(10), spec.Rollout.Unavailable(10)})
	assert.Equal(t, "500m", spec.Template.Spec.Containers[0].Resources.Limits.Cpu().String())

	spec = store(t, c, "spare: 20%, rollout: {limit: 10%, maxUnavailable: 15%}, "+template).Spec
	assert.Equal(t, []int{1, 3, 10, 3, 1, 1, 4}, []int{
		spec.Spares(0), spec.Spares(11), spec.Rollout.Percent(), spec.Rollout.Surge(10),
		spec.Rollout.Unavailable(1), spec.Rollout.Unavailable(10), spec.Rollout.Unavailable(30),
	})
	assert.Equal(t, []time.Duration{5 * time.Minute, 10 * time.Second}, []time.Duration{spec.IdleTimeout.Duration, spec.Rollout.ReadyTime()})
}

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

func TestSizesThatAPoolWillNotHaveGetAWarning(t *testing.T) {
	c, config, seen := installPolicies(t), testenv.Config(t), &warnings{}
	config.WarningHandlerWithContext = seen
	listening, err := client.New(config, client.Options{Scheme: c.Scheme()})
	require.NoError(t, err)
	scale := func(w *api.Workload, replicas string) string {
		*seen = nil
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": `+replicas+`}}`))
		body := client.WithSubResourceBody(parse(t, "{apiVersion: autoscaling/v1, kind: Scale}"))
		object := workload(t, "")
		object.SetNamespace(w.Namespace)
		object.SetName(w.Name)
		assert.NoError(t, listening.SubResource("scale").Patch(t.Context(), object, patch, body))
		return strings.Join(*seen, "\n")
	}
	fixed, spare := store(t, c, template), store(t, c, "spare: 2, "+template)
	await(t, "the policy warns", func() bool { return strings.Contains(scale(&spare, "0"), "set maxReplicas: 0") })
	assert.Empty(t, scale(&spare, "1"))
	assert.Empty(t, scale(&fixed, "0"))

	capped := store(t, c, "maxReplicas: 2, "+template)
	await(t, "the policy knows the Workload", func() bool { return strings.Contains(scale(&capped, "3"), "within its maxReplicas of 2") })
	assert.Empty(t, scale(&capped, "2"))
	await(t, "a manifest gets the warning too", func() bool {
		*seen = nil
		assert.NoError(t, client.NewNamespacedClient(listening, capped.Namespace).Create(t.Context(), workload(t, "replicas: 3, maxReplicas: 2, "+template), client.DryRunAll))
		return strings.Contains(strings.Join(*seen, ""), "maxReplicas of 2, although")
	})
}

// A pool never makes claims, so in the first release it ran with any claim template.
func TestStoredWorkloadIsCheckedOnlyWhereItIsEdited(t *testing.T) {
	c := installPolicies(t)
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "zaroz-workload-pod"}}
	require.NoError(t, testenv.Client(t).Delete(t.Context(), binding))
	stored := workload(t, "volumeClaimTemplates: [{metadata: {name: save}}], "+container("imagePullPolicy: x"))
	await(t, "the policy is out of force", func() bool { return c.Create(t.Context(), stored) == nil })
	installPolicies(t)
	edit := func(spec string) error {
		patch, err := yaml.YAMLToJSON([]byte("spec: {" + spec + "}"))
		require.NoError(t, err)
		return c.Patch(t.Context(), stored, client.RawPatch(types.MergePatchType, patch))
	}
	assert.NoError(t, edit("replicas: 2"))
	assert.ErrorContains(t, edit(container("imagePullPolicy: z")), "imagePullPolicy must be")
	assert.NoError(t, edit(template))
	assert.ErrorContains(t, edit("volumeClaimTemplates: [{metadata: {name: other}}]"), "each needs spec.accessModes")
}

func TestManifestThatOwnsStoppedGetsAWarning(t *testing.T) {
	installPolicies(t)
	for _, serverSide := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(serverSide, func(t *testing.T) {
			c, namespace := testenv.SharedCluster(t), testenv.Namespace(t)
			warns := func(args ...string) bool {
				_, err := c.Try("kubectl", append(args, "--warnings-as-errors", "--namespace", namespace)...)
				return err != nil && assert.ErrorContains(t, err, `Warning: Validation failed for ValidatingAdmissionPolicy 'zaroz-unit-stopped'`)
			}
			apply := func(spec string, flags ...string) []string {
				file := writeFile(t, "unit.yaml", "apiVersion: zaroz.dev/v1\nkind: Unit\nmetadata: {name: world}\nspec: {workload: arena, "+spec+"}")
				return append([]string{"apply", serverSide, "--filename", file}, flags...)
			}
			const dryRun = "--dry-run=server"
			await(t, "the policy is in force", func() bool { return warns(apply("stopped: false", dryRun)...) })
			assert.False(t, warns(apply("stopped: true")...))
			assert.True(t, warns(apply("stopped: false", dryRun)...), "an edit of the manifest")
			assert.False(t, warns("patch", "unit/world", dryRun, "--type=merge", `--patch={"spec": {"stopped": false}}`), "a single start")
			assert.False(t, warns(apply("")...))
			assert.Empty(t, c.Run("kubectl", "get", "unit/world", "--namespace", namespace, "--output=jsonpath={.spec.stopped}"), "that starts it")
		})
	}
}
