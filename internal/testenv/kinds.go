package testenv

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AddKinds makes the server take other projects' kinds, with any fields and outside namespaces.
func AddKinds(t testing.TB, kinds ...schema.GroupVersionKind) {
	t.Helper()
	for _, kind := range kinds {
		plural := strings.ToLower(kind.Kind) + "s"
		require.NoError(t, client.IgnoreAlreadyExists(Client(t).Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: kind.Group, Scope: apiextensionsv1.ClusterScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: kind.Version, Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
				}},
			},
		})))
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		// The timeout only keeps a broken test from hanging.
		require.Eventually(t, func() bool { return Client(t).List(t.Context(), list) == nil }, 3*time.Minute, 50*time.Millisecond, "serving %s", plural)
	}
}
