// Package deploy tests the CRDs and the admission policies on a real API server.
package deploy

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), object), manifest)
	return object
}

// installed returns the objects of zaroz.yaml whose kind begins so.
func installed(t *testing.T, kind string) (objects []*unstructured.Unstructured) {
	manifest, err := os.ReadFile("zaroz.yaml")
	require.NoError(t, err)
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		if object := parse(t, document); strings.HasPrefix(object.GetKind(), kind) {
			objects = append(objects, object)
		}
	}
	require.NotEmpty(t, objects)
	return objects
}

// await waits for what the API server does in the background. Its timeout only keeps a broken test from hanging.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 3*time.Minute, 50*time.Millisecond, what)
}

// installPolicies installs the admission policies, and returns a client for a new namespace in which they hold.
func installPolicies(t *testing.T) client.Client {
	for _, object := range installed(t, "ValidatingAdmissionPolicy") {
		require.NoError(t, client.IgnoreAlreadyExists(testenv.Client(t).Create(t.Context(), object)))
	}
	c := client.WithFieldValidation(client.NewNamespacedClient(testenv.Client(t), testenv.Namespace(t)), "Strict")
	for _, spec := range []string{"publicPorts: [none], " + template, container("imagePullPolicy: x"), "userData: 1, userDataJSON: '1', " + template} {
		await(t, "the policies are in force", func() bool { return c.Create(t.Context(), workload(t, spec), client.DryRunAll) != nil })
	}
	return c
}

func TestEachOfOurFieldsHasADescription(t *testing.T) {
	// These are Kubernetes' own types, which kubectl explain describes elsewhere.
	foreign := []string{"workloads.spec.template", "workloads.spec.volumeClaimTemplates"}
	var check func(path string, schema *apiextensionsv1.JSONSchemaProps)
	check = func(path string, schema *apiextensionsv1.JSONSchemaProps) {
		if schema.Items != nil {
			check(path, schema.Items.Schema)
		}
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			field, path := schema.Properties[name], path+"."+name
			// A field without a comment gets that of its type, which says nothing about the field.
			if name != "metadata" && !strings.HasPrefix(strings.ToLower(field.Description), strings.ToLower(name)) {
				t.Errorf("%s has no description: give its Go field a doc comment that begins with that name, and run make generate", path)
			}
			if !slices.Contains(foreign, path) {
				check(path, &field)
			}
		}
	}
	crds := installed(t, "CustomResourceDefinition")
	assert.Len(t, crds, 3)
	for _, object := range crds {
		data, err := json.Marshal(object)
		require.NoError(t, err)
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, json.Unmarshal(data, &crd))
		check(crd.Spec.Names.Plural, crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
		assert.Less(t, len(data), apivalidation.TotalAnnotationSizeLimitB*3/4, "kubectl apply puts all of %s into an annotation", crd.Name)
	}
}
