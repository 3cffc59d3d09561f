package convert

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// These build a Fleet named duel. Each takes further fields, with a comma after each.
func fleet(fields, server string) string {
	return "apiVersion: agones.dev/v1\nkind: Fleet\nmetadata: {name: duel}\nspec: {" + fields + " template: {spec: {" + server + "}}}\n"
}

func withPod(fields string) string {
	return " template: {spec: {" + fields + " containers: [{name: game, image: game}]}}"
}

func withContainer(fields string) string {
	return " template: {spec: {containers: [{" + fields + " name: game, image: game}]}}"
}

var plain = withPod("")

func convertText(text string, health Health) (Result, error) {
	return Convert([]File{{Name: "in.yaml", Data: []byte(text)}}, health)
}

// objects reads a manifest as kubectl does.
func objects(t testing.TB, manifest string) (all []*unstructured.Unstructured) {
	for decoder := kubeyaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err, manifest)
		if object.Object != nil {
			all = append(all, object)
		}
	}
}

// apiServer returns a client for dry runs in a new namespace, under Zaroz's admission policies.
func apiServer(t *testing.T) client.Client {
	manifest, err := os.ReadFile("../../deploy/zaroz.yaml")
	require.NoError(t, err)
	for _, object := range objects(t, string(manifest)) {
		if strings.HasPrefix(object.GetKind(), "ValidatingAdmissionPolicy") {
			require.NoError(t, client.IgnoreAlreadyExists(testenv.Client(t).Create(t.Context(), object)))
		}
	}
	c := client.NewDryRunClient(client.WithFieldValidation(client.NewNamespacedClient(testenv.Client(t), testenv.Namespace(t)), "Strict"))
	for _, spec := range []string{"publicPorts: [none]," + plain, withContainer("imagePullPolicy: x,")} {
		refused := objects(t, "{apiVersion: zaroz.dev/v1, kind: Workload, metadata: {name: a}, spec: {"+spec+"}}")[0]
		require.Eventually(t, func() bool { return c.Create(t.Context(), refused.DeepCopy()) != nil }, 3*time.Minute, 50*time.Millisecond, "the policies are in force")
	}
	return c
}

// assertAccepted asserts that the API server takes each of Zaroz's objects, and each template as a pod.
func assertAccepted(t *testing.T, c client.Client, manifest string) {
	for _, object := range objects(t, manifest) {
		if object.GetAPIVersion() != "zaroz.dev/v1" {
			continue
		}
		object.SetNamespace("")
		assert.NoError(t, c.Create(t.Context(), object.DeepCopy()), manifest)
		if template := at(object.Object, "spec.template"); template != nil {
			text, err := yaml.Marshal(template)
			require.NoError(t, err)
			var pod corev1.Pod
			require.NoError(t, yaml.Unmarshal(text, &pod))
			pod.Name, pod.Spec.Volumes = "a", append(pod.Spec.Volumes, corev1.Volume{Name: unitVolume})
			assert.NoError(t, c.Create(t.Context(), &pod), manifest)
		}
	}
}

// at follows a path of keys and indexes, and returns nil if it leads nowhere.
func at(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		fields, _ := value.(map[string]any)
		items, _ := value.([]any)
		value = fields[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		}
	}
	return value
}

// row is an input, and what its first object must come to.
type row struct {
	in     string
	health Health
	// want has YAML by path. The paths pod and game stand for the template's spec and its first container.
	want  map[string]string
	notes []string // a part of each note, in order
}

// check converts the rows, and has the API server judge each result. Without a health check in the row, there is none.
func check(t *testing.T, rows map[string]row) {
	c := apiServer(t)
	shortcuts := map[string]string{"pod": "spec.template.spec", "game": "spec.template.spec.containers.0"}
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			if row.health == "" {
				row.health = HealthNone
			}
			result, err := convertText(row.in, row.health)
			require.NoError(t, err)
			assertAccepted(t, c, result.Manifest)
			for path, text := range row.want {
				var want any
				require.NoError(t, yaml.Unmarshal([]byte(text), &want))
				if first, _, _ := strings.Cut(path, "."); shortcuts[first] != "" {
					path = shortcuts[first] + path[len(first):]
				}
				assert.Equal(t, want, at(objects(t, result.Manifest)[0].Object, path), "%s in\n%s", path, result.Manifest)
			}
			require.Len(t, result.Notes, len(row.notes))
			for i, part := range row.notes {
				assert.Contains(t, result.Notes[i], part)
			}
		})
	}
}
