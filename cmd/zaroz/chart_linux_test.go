package main

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/internal/testenv"
)

const chart = "../../deploy/chart"

func TestChartKnowsEachFlag(t *testing.T) {
	type schema struct{ Properties map[string]schema }
	var values schema
	data, err := os.ReadFile(chart + "/values.schema.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &values))
	// The templates set these, or rely on their defaults.
	fixed := []string{"kubelet-dir", "kubeconfig", "namespace", "certificate-file", "health-address", "api-address"}
	for _, command := range []*cobra.Command{agentCommand(), controllerCommand()} {
		var flags []string
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if !slices.Contains(fixed, f.Name) {
				flags = append(flags, f.Name)
			}
		})
		known := values.Properties[command.Name()].Properties["flags"].Properties
		assert.ElementsMatch(t, flags, slices.Collect(maps.Keys(known)), "%s.flags in deploy/chart/values.schema.json", command.Name())
	}
}

func TestCommandsFindZarozInAnyNamespace(t *testing.T) {
	c := testenv.NewCluster(t)
	c.Run("helm", "install", "zaroz", chart, "--namespace=ops", "--create-namespace")
	c.Run("kubectl", "wait", "--for=condition=Established", "crd", "--all", "--timeout=2m")
	for _, fields := range []string{
		"kind: Pod, metadata: {name: agent, namespace: ops, labels: {app.kubernetes.io/name: zaroz-agent}}, spec: {containers: [{name: a, image: 'zaroz:v1'}]}",
		"kind: Node, metadata: {name: n1, labels: {kubernetes.io/os: linux}}",
		"kind: Pod, metadata: {name: other, namespace: ops}, spec: {containers: [{name: a, image: other}]}",
	} {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: v1, "+fields+"}"), object))
		require.NoError(t, c.Client.Create(t.Context(), object))
	}
	zaroz := func(line string) string {
		out, err := execute(t, line+" --kubeconfig "+c.Kubeconfig)
		if err != nil {
			out += err.Error()
		}
		return out
	}

	assert.Regexp(t, `\)\nServer Image: zaroz:v1\n$`, zaroz("version"))
	assert.Contains(t, zaroz("status"), "kubectl -n ops describe deployment")
	assert.Contains(t, zaroz("status --system-namespace Other"), "kubectl -n other describe deployment")
	assert.Contains(t, zaroz("version --as nobody"), `in the namespace "ops"`, "a user without roles can find the namespace too")

	assert.NotContains(t, zaroz("doctor --traffic"), "install")
	c.Run("kubectl", "delete", "validatingadmissionpolicy/zaroz-agent-own-node", "validatingadmissionpolicybinding/zaroz-unit-mount")
	c.Run("kubectl", "patch", "validatingadmissionpolicybinding/zaroz-controller-nodes", "--type=merge", `--patch={"spec": {"validationActions": ["Audit"]}}`)
	c.Run("kubectl", "patch", "flowschema/zaroz-agents", "--type=json",
		`--patch=[{"op": "replace", "path": "/spec/rules/0/subjects/0/serviceAccount/namespace", "value": "zaroz-system"}]`)
	report := zaroz("doctor --traffic")
	for _, want := range []string{
		`NoPolicy; .*"zaroz-agent-own-node" not found`, `NoPolicy; .*"zaroz-unit-mount" not found`, "NoPolicy; the policy zaroz-controller-nodes has no effect",
		"NoFlowSchema; .* does not name ops/zaroz-agent",
	} {
		assert.Regexp(t, "warn +install +"+want, report)
	}
}
