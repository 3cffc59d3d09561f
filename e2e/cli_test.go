//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestVersion(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, `^Client Version: \S+ .*\nServer Image: zaroz:dev\n$`, Cluster(t, "shell", "-c", "zaroz version"))
}

// TestImageArchive makes the archive as `make dist` does, but from the binary that is already built.
func TestImageArchive(t *testing.T) {
	t.Parallel()
	binary, err := filepath.Abs("../bin/e2e/zaroz/zaroz")
	require.NoError(t, err)
	other := filepath.Join(t.TempDir(), "other")
	require.NoError(t, os.WriteFile(other, []byte("for another machine"), 0o600))
	ns, archive := NewNamespace(t), filepath.Join(t.TempDir(), "image.tar")
	image := "registry.example/zaroz:" + ns.Name
	out, err := exec.Command("go", "-C", "../tools", "run", "./image", image, archive, "s390x="+other, runtime.GOARCH+"="+binary).CombinedOutput()
	require.NoError(t, err, "%s", out)

	Node(1).Run(t, "ctr", "-n", "k8s.io", "images", "import", archive)
	t.Cleanup(func() { Node(1).Run(t, "ctr", "-n", "k8s.io", "images", "remove", image) })
	pod := PlainPod("version", 1)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.Containers[0].Image, pod.Spec.Containers[0].ImagePullPolicy = image, corev1.PullNever
	pod.Spec.Containers[0].Args = strings.Fields("version --client")
	ns.Create(pod)
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, (&Pod{pod, t}).Log(c), "Client Version") })
}
