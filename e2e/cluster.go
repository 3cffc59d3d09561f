//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// SystemNamespace is where deploy/zaroz.yaml puts the agents and the controller.
const SystemNamespace = "zaroz-system"

// clusterDir holds the cluster's kubeconfig, logs and PID files.
var clusterDir string

// Run runs the tests against this checkout's build. It uses the cluster that is up, or else starts
// one and removes it afterwards.
func Run(m *testing.M) (code int, err error) {
	dir, err := script("dir")
	if err != nil {
		return 0, err
	}
	clusterDir = strings.TrimSpace(dir)
	if _, err := script("running"); err != nil {
		defer func() {
			if downErr := showScript("down"); err == nil {
				err = downErr
			}
		}()
		if err := showScript("up"); err != nil {
			return 0, err
		}
	}
	for _, verb := range []string{"test-images", "install"} {
		if err := showScript(verb); err != nil {
			return 0, err
		}
	}
	if len(AgentFlags) > 0 {
		if err := RollAgents(); err != nil {
			return 0, err
		}
	}
	if err := connect(); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// script runs cluster.sh and returns its standard output.
func script(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("./cluster.sh", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("cluster.sh %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}

// showScript runs cluster.sh and lets its progress through to the terminal.
func showScript(verb string) error {
	cmd := exec.Command("./cluster.sh", verb)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("cluster.sh %s: %w", verb, err)
	}
	return nil
}

// Cluster runs cluster.sh and returns its output: Cluster(t, "kubectl", "get", "units").
func Cluster(t testing.TB, args ...string) string {
	t.Helper()
	out, err := script(args...)
	require.NoError(t, err, out)
	return out
}

// Outage makes the API server unreachable until end is called or the test is over. how is "stop", "drop" or "freeze".
// The test must not be parallel. Kubernetes' own controllers recover slowly from an outage, so they are restarted when
// the test ends, and the next test starts clean.
func Outage(t testing.TB, how string) (end func()) {
	t.Helper()
	// An API server that is starting lists no custom resources. A namespace whose deletion finishes at that moment
	// leaves Zaroz's objects behind, and their finalizers can no longer be removed.
	if how == "stop" {
		Eventually(t, func(c *assert.CollectT) {
			var going corev1.NamespaceList
			require.NoError(c, Kube.List(t.Context(), &going, client.MatchingFields{"status.phase": "Terminating"}))
			assert.Zero(c, len(going.Items), "namespaces that are being deleted")
		})
	}
	end = func() { Cluster(t, "api", "start") }
	t.Cleanup(func() {
		end()
		Cluster(t, "refresh")
	})
	Cluster(t, "api", how)
	return end
}

// FreshCluster replaces any cluster with a new one that runs this checkout's build, and removes it when
// the test ends. It takes the place of [Run].
func FreshCluster(t testing.TB) {
	t.Helper()
	clusterDir = strings.TrimSpace(Cluster(t, "dir"))
	t.Cleanup(func() { assert.NoError(t, showScript("down")) })
	require.NoError(t, showScript("up"))
	require.NoError(t, showScript("install"))
	require.NoError(t, connect())
	runsRelease = false
}

// runsRelease is set while the cluster has the last release, whose answers the OpenAPI document does not describe.
var runsRelease bool

// ReplaceWithRelease replaces the cluster of [FreshCluster] with a new one that runs the last release.
func ReplaceWithRelease(t testing.TB) {
	t.Helper()
	require.NoError(t, showScript("install-release"))
	require.NoError(t, connect())
	runsRelease = true
}
