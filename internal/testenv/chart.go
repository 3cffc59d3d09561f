package testenv

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// rendered returns the whole chart, as Helm renders it for zaroz-system with the CSI driver.
var rendered = sync.OnceValues(func() (string, error) {
	chart, err := deployPath("chart")
	if err != nil {
		return "", err
	}
	return Offline("helm", "template", "zaroz", chart, "--namespace=zaroz-system", "--set=csi.enabled=true")
})

// Template returns the objects that one file of deploy/chart/templates installs, such as "agent/rbac.yaml".
func Template(t testing.TB, file string) (objects []*unstructured.Unstructured) {
	t.Helper()
	manifest, err := rendered()
	require.NoError(t, err)
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		if strings.Contains(document, "# Source: zaroz/templates/"+file+"\n") {
			object := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte(document), object))
			objects = append(objects, object)
		}
	}
	require.NotEmpty(t, objects, "the chart has no template %s", file)
	return objects
}
