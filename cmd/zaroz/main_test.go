package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// execute runs a command line with no cluster in reach.
func execute(t *testing.T, line string) (string, error) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("NODE_NAME", "")
	var out strings.Builder
	root := rootCommand(&out)
	root.SetArgs(append([]string{}, strings.Fields(line)...))
	root.SetErr(&out)
	err := root.Execute()
	return out.String(), err
}

func TestAMistakeGetsOneLine(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(config, []byte("contexts: [{name: staging}, {name: production}]"), 0o600))
	for line, want := range map[string]string{
		"statsu":           `unknown command "statsu": did you mean status?`,
		"xyzzy":            `unknown command "xyzzy": see zaroz --help`,
		"statsu --watch":   "did you mean status?",
		"help vresion":     "did you mean version?",
		"completion bsah":  "did you mean bash?",
		"status --wacth":   "did you mean --watch?",
		"status -o jsno":   "did you mean json?",
		"status a b":       "give one name",
		"status":           "set KUBECONFIG",
		"doctor":           "set KUBECONFIG",
		"version --cleint": "did you mean --client?",

		"dev --public-prot game=1":  "did you mean --public-port?",
		"dev --replicas 3":          "unknown flag: --replicas: see zaroz dev --help",
		"status --public-port game": "unknown flag: --public-port: see zaroz status --help",
		"status -o table":           `unknown format "table" (one of: `,

		"convert --health fiel": "did you mean file?",
		"convert missing.yaml":  "open missing.yaml",

		"doctor --traffic":                "set KUBECONFIG",
		"doctor --nodes n1":               "--nodes needs --traffic",
		"doctor --traffic --timeout 0":    "at least 1s",
		"doctor --traffic --patience -1s": "at least 1s",

		"status --context stagign --kubeconfig " + config: "did you mean staging?",
	} {
		out, err := execute(t, line)
		require.ErrorContains(t, err, want, line)
		assert.NotContains(t, err.Error(), "\n", line)
		assert.Empty(t, out, line)
	}
}

func TestHabitsOfKubectl(t *testing.T) {
	for line, want := range map[string]string{
		"":                             "On your machine:",
		"help status":                  "--namespace",
		"-n games status --help":       "Examples:",
		"version":                      "Client Version: ",
		"version --client -o JSON":     `"clientVersion": `,
		"version --client -oyaml":      "clientVersion: ",
		"completion bash":              "__start_zaroz",
		"completion zsh":               "#compdef zaroz",
		"__complete sta":               "status\t",
		"__complete status --output j": "json\n",
	} {
		out, err := execute(t, line)
		require.NoError(t, err, line)
		assert.Contains(t, out, want, line)
	}
}
