//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestDistInstallsOnAFreshCluster replaces dist/ and the cluster, and leaves a new one with this checkout installed.
func TestDistInstallsOnAFreshCluster(t *testing.T) {
	run := func(cmd *exec.Cmd) string {
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, string(output))
		return string(output)
	}
	run(exec.Command("make", "-C", "..", "dist", "VERSION=v0.0.1", "IMAGE=localhost/zaroz:v0.0.1", "PLATFORMS=linux/"+runtime.GOARCH))
	dist := t.TempDir()
	require.NoError(t, os.CopyFS(dist, os.DirFS("../dist")))

	t.Cleanup(func() {
		for _, verb := range []string{"up", "test-images", "install"} {
			Cluster(t, verb)
		}
		require.NoError(t, connect())
	})
	Cluster(t, "up")
	Cluster(t, "images")
	require.NoError(t, connect())
	for _, n := range Nodes {
		image, err := os.Open(filepath.Join(dist, "zaroz-v0.0.1-image.tar"))
		require.NoError(t, err)
		load := exec.Command("./cluster.sh", "node", fmt.Sprint(int(n)), "ctr", "-n", "k8s.io", "images", "import", "-")
		load.Stdin = image
		run(load)
		require.NoError(t, image.Close())
	}
	helm(t, dist, "install", "zaroz", "zaroz-v0.0.1-chart.tgz", "--namespace=ops", "--create-namespace", "--wait")

	ns := NewNamespace(t)
	pod := startSingleUnit(ns, ArenaWorkload(1))
	allocateUnit(t, ns, pod, "match")
	crowd := connectPublicPlayers(t, pod)
	released := func(args ...string) string {
		return Cluster(t, append([]string{"shell", "-c", `exec "$0" "$@"`, filepath.Join(dist, "zaroz-v0.0.1-linux-"+runtime.GOARCH)}, args...)...)
	}
	assert.Contains(t, released("version"), "Server Image: localhost/zaroz:v0.0.1\n")
	assert.NotRegexp(t, "NoAgent|NoController", released("status", "--namespace", ns.Name, "arena"))
	assert.NotRegexp(t, "warn +install", released("doctor", "--traffic"))
	crowd.Finish()
}
