//go:build e2e

package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/lb"
)

func TestDoctor(t *testing.T) {
	t.Parallel()
	agent := Node(1).Agent(t)
	// An agent that is replaced, or that steps down, loads its programs again, which would show here. The programs in
	// pods come and go with other tests, and those of the release go some minutes after the upgrade test.
	attached := func() string {
		return Node(1).Run(t, "sh", "-ec", `cd /sys/fs/bpf/zaroz
			for link in sockets-*/* link-*/*; do bpftool link show pinned "$link"; done
			find . \( -name players -o -name flows-v1 -o -name 'cgroup-*' -o -name 'uplink-*' \) -prune -o -print`)
	}
	before := attached()
	require.Regexp(t, `prog \d+\s+cgroup_id [1-9]\d* +attach_type cgroup_inet4_connect`, before, "bpftool lists the socket hooks")

	t.Run("beside the agent", func(t *testing.T) {
		out := Cluster(t, "kubectl", "-n", SystemNamespace, "exec", agent.Name, "--", "/zaroz", "doctor", "--kubelet-dir="+KubeletDir, "-o", "json")
		var checks []lb.Check
		require.NoError(t, json.Unmarshal([]byte(out), &checks))
		var passed []string
		for _, check := range checks {
			// A warning about the kernel means only that it lacks an optional feature.
			if check.Result == lb.OK || check.Name == "kernel" && check.Result == lb.Warn {
				passed = append(passed, check.Name)
			}
		}
		assert.Subset(t, passed, []string{"agent", "mounts", "csi", "runtime", "cgroup", "kernel", "bpffs", "uplinks", "hooks eth0", "hooks cgroup"}, out)
	})

	t.Run("in a copy of its pod", func(t *testing.T) {
		t.Cleanup(func() { Cluster(t, "kubectl", "-n", SystemNamespace, "delete", "pod", "doctor", "--ignore-not-found") })
		Cluster(t, "kubectl", "-n", SystemNamespace, "debug", agent.Name, "--copy-to=doctor", "--container=agent",
			"--same-node", "--share-processes=false", "--profile=general", "--", "/zaroz", "doctor")
		Eventually(t, func(c *assert.CollectT) {
			out, _ := script("kubectl", "-n", SystemNamespace, "logs", "doctor")
			assert.Regexp(c, `ok +hooks eth0 +ingress: zaroz_ingress`, out)
			assert.NotContains(c, out, "FAIL")
		})
	})

	t.Run("in a pod that has nothing of the node", func(t *testing.T) {
		ns := NewNamespace(t)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "doctor"}, Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{{
				Name: "doctor", Image: "zaroz:dev", Args: []string{"doctor"}, Env: []corev1.EnvVar{{Name: "NODE_NAME", Value: "n1"}},
				SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(1000))},
			}},
		}}
		ns.Create(pod)
		awaitPhase(ns, pod.Name, corev1.PodFailed)
		out := (&Pod{pod, t}).Log(t)
		for check, remedy := range map[string]string{
			"mounts": "hostPID: true", "runtime": "--runtime-socket", "cgroup": "unified_cgroup_hierarchy", "kernel": "privileged", "bpffs": "mount -t bpf",
		} {
			assert.Regexp(t, `(?m)^FAIL +`+check+` .*`+remedy, out)
		}
		assert.Contains(t, out, "warn  agent")
	})
	assert.Equal(t, before, attached())
}
