package convert

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

func testdata(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func mustConvert(t *testing.T, text string) Result {
	result, err := convertText(text, HealthPort)
	require.NoError(t, err, text)
	return result
}

func TestAWholeManifest(t *testing.T) {
	result := mustConvert(t, testdata(t, "studio.yaml"))
	assert.Equal(t, testdata(t, "studio.out.yaml"), result.Manifest)
	assert.Equal(t, testdata(t, "studio.notes.txt"), strings.Join(result.Notes, "\n")+"\n")
	assert.Equal(t, 2, result.Workloads)
	assertAccepted(t, apiServer(t), result.Manifest)
	assert.Equal(t, result.Manifest, mustConvert(t, result.Manifest).Manifest, "a second run changes nothing")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := testdata(t, "studio.yaml")
	must := func(data []byte, err error) string {
		require.NoError(t, err)
		return string(data)
	}
	list := map[string]any{"apiVersion": "v1", "kind": "List", "items": objects(t, clean)}
	var stream string
	for _, object := range objects(t, clean) {
		stream += must(json.Marshal(object)) + "\n"
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"Notepad":            "\ufeff" + windows,
		"PowerShell":         must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(windows))),
		"joined with cat":    strings.ReplaceAll(clean, "\n---", "\n\ufeff---"),
		"carriage returns":   strings.ReplaceAll(clean, "\n", "\r"),
		"JSON with a comma":  strings.TrimSuffix(must(json.Marshal(list)), "}") + ",}",
		"no last line break": strings.TrimSpace(clean),
		"empty documents":    "---\n---  \n# nothing\n---\n" + clean + "---\n\n---",
		"ends of documents":  strings.ReplaceAll(clean, "\n---", "\n...\n---"),
		"a trimmed template": strings.ReplaceAll(clean, "\n---\n", "\n---# Source: a.yaml\n"),
		"a List":             must(yaml.Marshal(list)),
		"a List in JSON":     must(json.MarshalIndent(list, "", "\t")),
		"lines of JSON":      stream,
	} {
		manifest := mustConvert(t, text).Manifest
		assert.Equal(t, objects(t, testdata(t, "studio.out.yaml")), objects(t, manifest), name)
		assert.False(t, kubeyaml.IsJSONBuffer([]byte(manifest)), name)
	}
}

func TestWhatKubectlGetPrints(t *testing.T) {
	result := mustConvert(t, `
apiVersion: v1
kind: List
items:
- apiVersion: agones.dev/v1
  kind: Fleet
  metadata:
    annotations: {agones.dev/sdk-version: 1.56.0, kubectl.kubernetes.io/last-applied-configuration: "{}"}
    creationTimestamp: "2026-01-01T00:00:00Z"
    generation: 4
    name: duel
    namespace: games
    resourceVersion: "17"
    uid: 0a
  spec:
    replicas: 3
    template:
      metadata: {creationTimestamp: null}
      spec:
        health: {disabled: true}
        immutableReplicas: 1
        sdkServer: {}
        template:
          metadata: {creationTimestamp: null}
          spec: {containers: [{name: game, image: game, resources: {}}]}
  status: {replicas: 3}
- {apiVersion: agones.dev/v1, kind: GameServerSet, metadata: {name: duel-a, ownerReferences: [{kind: Fleet, name: duel}]}}
- {apiVersion: agones.dev/v1, kind: GameServer, metadata: {name: duel-a-b, ownerReferences: [{kind: GameServerSet, name: duel-a}]}}
`)
	converted := objects(t, result.Manifest)
	require.Len(t, converted, 1)
	assert.Equal(t, map[string]any{"name": "duel", "namespace": "games"}, converted[0].Object["metadata"])
	assertAccepted(t, apiServer(t), result.Manifest)
	require.Len(t, result.Notes, 2)
	assert.Contains(t, result.Notes[1], "in.yaml:28: GameServer duel-a-b: left out: it belongs to a Fleet")
}

func TestOtherKindsPassThrough(t *testing.T) {
	for text, note := range map[string]string{
		"apiVersion: example.com/v1\nkind:   Fleet\nspec: {a: 1, a: 2}\n":                      "",
		"# once for agones.dev\napiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n    ---\n":     "",
		"apiVersion: v1\nkind: List\nitems:\n    - {kind: Secret}\n":                           "",
		"defaultNamespace: games\nmetadata: [a]\n":                                             "",
		"apiVersion: allocation.agones.dev/v1\nkind: GameServerAllocation\n":                   "in.yaml:1: GameServerAllocation: passed through, but Zaroz has no such kind",
		"kind: Role\nmetadata: {name: a}\nrules:\n- apiGroups: [agones.dev]\n  verbs: [get]\n": `in.yaml:4: Role a: passed through, but it refers to Agones with "agones.dev"`,
	} {
		result := mustConvert(t, text)
		assert.Equal(t, text, result.Manifest)
		assert.Zero(t, result.Workloads)
		assert.Equal(t, note == "", result.Notes == nil, "%v", result.Notes)
		assert.Contains(t, strings.Join(result.Notes, "\n"), note)
	}
}

func TestServersThatGetNoWorkload(t *testing.T) {
	result := mustConvert(t, "{apiVersion: agones.dev/v1, kind: GameServer, metadata: {name: a, annotations: {agones.dev/dev-address: 192.0.2.1}}}")
	assert.Empty(t, result.Manifest)
	assert.Contains(t, strings.Join(result.Notes, "\n"), "run that with zaroz dev")
}

func TestAPlaceholderStaysInTheName(t *testing.T) {
	result := mustConvert(t, named("'${FLEET}'"))
	assert.Equal(t, "${FLEET}", objects(t, result.Manifest)[0].GetName())
	assert.Contains(t, result.Notes[0], "placeholder")
}

func TestSlipsInThePodAreNamed(t *testing.T) {
	for server, want := range map[string]string{
		withPod("imagePullPolicy: Always, initContainers: [{name: a, Image: a}],"): `unknown field "imagePullPolicy", unknown field "initContainers[0].Image"`,
		withContainer("env: [{name: PORT, value: 7777}],"):                         "env.value of type string",
		withContainer("ports: [{containerPort: '7777'}],"):                         "ports.containerPort of type int32",
		withContainer("resources: {limits: {memory: 2GB}},"):                       "quantities must match",
	} {
		result, err := convertText(fleet("", server), HealthNone)
		require.NoError(t, err)
		require.Len(t, result.Notes, 1, server)
		assert.Contains(t, result.Notes[0], want)
	}
}

func TestBadInputGetsOneLineWithTheCause(t *testing.T) {
	two := "template: {spec: {containers: [{name: game, image: a}, {name: logs, image: a}]}}"
	laughs := "a0: &a0 [x, x]\n"
	for i := range 9 {
		laughs += strings.NewReplacer("N", string(rune('1'+i)), "P", string(rune('0'+i))).Replace("aN: &aN [*aP, *aP, *aP, *aP, *aP, *aP, *aP, *aP]\n")
	}
	for _, row := range [][2]string{
		{"", "the input has no objects"},
		{"# nothing\n---\n", "the input has no objects"},
		{"Error from server (NotFound)\n", "in.yaml:1: this is no Kubernetes object"},
		{"k\x00i\x00", "in.yaml: control characters are not allowed"},
		{fleet("", withContainer("args: [caf\xe9],")), "in.yaml:4: this is not UTF-8"},
		{"kind: A\n---\n\nkind: B\n  spec: {}\n", "in.yaml: line 5:"},
		{"kind: A\n---\n" + fleet("", plain) + fleet("", plain), `line 7: mapping key "apiVersion" already defined`},
		{"{kind: A}\n" + fleet("", plain), "did not find expected <document start>"},
		{"kind: A\u2028---\u2028" + fleet("", plain), "two documents need a line with ---"},
		{fleet("", plain) + laughs, "excessive aliasing"},
		{fleet("", plain) + "a: &a [*a]\n", "contains itself"},
		{fleet("replicas: {{ .Values.size }},", plain), "render it first"},
		{"{{- if .Values.on }}\n" + fleet("", plain), "render it first"},
		{strings.Replace(fleet("", plain), "agones.dev/v1", "stable.agones.dev/v1alpha1", 1), "apiVersion: must be agones.dev/v1"},
		{"kind: Fleet\n", "apiVersion: must be agones.dev/v1"},
		{named(""), "metadata.name: is missing"},
		{named(`"a\nb", labels: 3`), "Fleet a b: metadata.labels: must be a map"},
		{named("a.b") + "---\n" + named("a-b"), "in.yaml:8: Fleet a-b: metadata: it and the Fleet in in.yaml would both become the Workload a-b"},
		{fleet("replicas: many,", plain), `in.yaml:4: Fleet duel: spec.replicas: must be a whole number from 0 to 1000000, not "many"`},
		{fleet("replicas: 1.5,", plain), `not "1.5"`},
		{fleet("scheduling: Pakced,", plain), "did you mean Packed?"},
		{fleet("strategy: {rollingUpdate: {maxSurge: 2.5%}},", plain), "maxSurge: must be a whole percentage"},
		{fleet("strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}},", plain), "cannot both be 0"},
		{fleet("", ""), "convert the output of kustomize build"},
		{fleet("", two), "container: is missing"},
		{fleet("", "container: gmae, "+two), "did you mean game?"},
		{fleet("", "health: {disabled: maybe},"+plain), "must be true or false"},
		{fleet("", "ports: {containerPort: 1},"+plain), "ports: must be a list"},
		{fleet("", "ports: [7777],"+plain), "ports[0]: must be a map"},
		{fleet("", "ports: [{name: a}],"+plain), "ports[0].containerPort: is missing"},
		{fleet("", "ports: [{containerPort: 75015}],"+plain), "to 65535"},
		{fleet("", "ports: [{containerPort: 1, portPolicy: Static}],"+plain), "hostPort: is missing"},
		{fleet("", "ports: [{containerPort: 1, protocol: SCTP}],"+plain), "one of: UDP, TCP, TCPUDP"},
		{fleet("", "ports: [{containerPort: 1, container: load}],"+withPod("initContainers: [{name: load}],")), `unknown container "load"`},
		{fleet("", "ports: ["+strings.Repeat("{containerPort: 1, protocol: TCPUDP},", 9)+"],"+plain), "18 public ports, and a Workload has at most 16"},
		{fleet("", withPod("volumes: [{name: zaroz, emptyDir: {}}],")), "rename this volume"},
		{autoscaled("", "{type: Buffer}"), "FleetAutoscaler s: spec.policy.buffer: is missing"},
		{autoscaled("", "{type: Buffer, buffer: {bufferSize: 1}}"), "maxReplicas: is missing"},
		{autoscaled("", "{type: Buffer, buffer: {bufferSize: 100%, maxReplicas: 2}}"), "from 1% to 99%"},
		{autoscaled("", "{type: Buffer, buffer: {bufferSize: 1, minReplicas: 3, maxReplicas: 2}}"), "minReplicas: must be a whole number from 0 to 2"},
	} {
		_, err := convertText(row[0], HealthPort)
		if assert.ErrorContains(t, err, row[1], row[0]) {
			assert.NotContains(t, err.Error(), "\n")
		}
	}
}

// Whatever the input, there is an error, or else Workloads that kubectl can read.
func FuzzConvert(f *testing.F) {
	f.Add(testdata(f, "studio.yaml"))
	f.Add(autoscaled("counters: {a: {capacity: 4}}, ports: [{portPolicy: Passthrough}],", "{type: Counter, counter: {key: a, bufferSize: 7, maxCapacity: 43}}"))
	f.Fuzz(func(t *testing.T, text string) {
		result, err := convertText(text, HealthFile)
		if err != nil || result.Workloads == 0 {
			return
		}
		workloads := 0
		for _, part := range separator.Split(result.Manifest, -1) {
			var object unstructured.Unstructured
			if yaml.Unmarshal([]byte(part), &object) == nil && object.GetKind() == "Workload" {
				workloads++
			}
		}
		assert.GreaterOrEqual(t, workloads, result.Workloads, result.Manifest)
	})
}
