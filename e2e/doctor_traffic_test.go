//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/internal/doctor"
)

// trafficCheck is a run of zaroz doctor --traffic.
type trafficCheck struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func startTrafficCheck(t *testing.T, flags ...string) *trafficCheck {
	c := &trafficCheck{Cmd: zaroz(t.Context(), append([]string{"doctor", "--traffic", "-o", "json"}, flags...)...)}
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	require.NoError(t, c.Start())
	return c
}

// checks waits for the exit code, and returns a line for each check, by result.
func (c *trafficCheck) checks(t *testing.T, code int) map[string][]string {
	_ = c.Wait()
	require.Equal(t, code, c.ProcessState.ExitCode(), "%s%s", &c.stdout, &c.stderr)
	var report doctor.Report
	require.NoError(t, json.Unmarshal(c.stdout.Bytes(), &report), &c.stderr)
	t.Log("\n", report)
	byResult := map[string][]string{}
	for _, check := range report {
		byResult[check.Result] = append(byResult[check.Result], strings.TrimSpace(fmt.Sprint(check.Name, " ", check.Nodes, check.Flows, " ", check.Cause)))
	}
	return byResult
}

// doctorObjects lists what runs of the check have in a namespace.
func doctorObjects(t require.TestingT, namespace string) []string {
	out, err := script("kubectl", "-n", namespace, "get", "jobs,pods,services,endpointslices,units", "-o", "name")
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Fields(out), func(name string) bool { return !strings.Contains(name, "/zaroz-doctor-") })
}

func awaitNoDoctorObjects(t *testing.T, namespace string) {
	Eventually(t, func(c *assert.CollectT) { assert.Empty(c, doctorObjects(c, namespace)) })
}

// forbid gives a namespace a quota of zero for a resource.
func forbid(t *testing.T, ns *Namespace, resource string) {
	ns.CreateYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {` + resource + `: 0}}}`)
	Eventually(t, func(c *assert.CollectT) {
		var quota corev1.ResourceQuota
		require.NoError(c, ns.Get("none", &quota))
		assert.NotEmpty(c, quota.Status.Hard)
	})
}

func TestDoctorTraffic(t *testing.T) {
	const everyFlow = "[TCP/IPv4 TCP/IPv6 UDP/IPv4 UDP/IPv6]"

	t.Run("a healthy cluster passes", func(t *testing.T) {
		t.Parallel()
		want := []string{"setup [n1 n2] []", "connected UDP [n1 n2] [UDP/IPv4 UDP/IPv6]"}
		for _, name := range []string{"pod to pod", "host to pod", "outside", "relayed", "public port", "from a pod", "from a host", "full pool", "kept flows"} {
			want = append(want, name+" [n1 n2] "+everyFlow)
		}
		got := startTrafficCheck(t).checks(t, 0)
		assert.ElementsMatch(t, want, got[doctor.OK])
		assert.Empty(t, got[doctor.Warn])
		awaitNoDoctorObjects(t, SystemNamespace)
	})

	t.Run("Pod Security is named", func(t *testing.T) {
		t.Parallel()
		ns := NewNamespace(t)
		Cluster(t, "kubectl", "label", "namespace", ns.Name, "pod-security.kubernetes.io/enforce=baseline")
		assert.Equal(t, []string{"setup [n1 n2] [] PodSecurity"}, startTrafficCheck(t, "-n", ns.Name).checks(t, 1)[doctor.Fail])
		awaitNoDoctorObjects(t, ns.Name)
	})

	t.Run("a quota is named", func(t *testing.T) {
		t.Parallel()
		ns := NewNamespace(t)
		forbid(t, ns, "services.nodeports")
		assert.Equal(t, []string{"setup [] [] Quota"}, startTrafficCheck(t, "-n", ns.Name).checks(t, 1)[doctor.Fail])
	})

	t.Run("slices that list no unit are named", func(t *testing.T) {
		t.Parallel()
		ns := NewNamespace(t)
		forbid(t, ns, "count/units.zaroz.dev")
		got := startTrafficCheck(t, "-n", ns.Name, "--nodes", " N2", "--patience", "1s").checks(t, 1)
		assert.Equal(t, map[string][]string{doctor.Fail: {"setup [n2] [] NoController"}}, got)
	})

	// The default timeout is far beyond WaitTimeout, so after an interrupt only the command can have cleaned up.
	for signal, timeout := range map[os.Signal]string{os.Interrupt: "5m", os.Kill: "20s"} {
		t.Run("nothing stays after the signal "+signal.String(), func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			// Without Units the slices never list the pods, so the command waits in mid-run for as long as it may.
			forbid(t, ns, "count/units.zaroz.dev")
			c := startTrafficCheck(t, "-n", ns.Name, "--timeout", timeout, "--patience", "5m")
			Eventually(t, func(c *assert.CollectT) { assert.Contains(c, strings.Join(doctorObjects(c, ns.Name), " "), "-unit-1") })
			require.NoError(t, c.Process.Signal(signal))
			require.Error(t, c.Wait())
			require.Regexp(t, "signal: killed|interrupt signal", c.ProcessState.String()+c.stderr.String(), "the signal ended the command")
			awaitNoDoctorObjects(t, ns.Name)
		})
	}
}

// Each fault has a node, an IP family or a protocol of its own, so one run shows them all.
func TestDoctorTrafficNamesFaults(t *testing.T) {
	inject := func(n Node, rules string) {
		t.Cleanup(func() { n.Run(t, "nft", "delete table ip doctor-test") })
		n.Run(t, "nft", "add table ip doctor-test { chain faults { type filter hook prerouting priority mangle; "+rules+"; }; }")
	}
	inject(1, "ct direction reply accept; th dport 20000-29999 drop; udp dport 30000-32767 drop")
	// Without their tags, packets fare as on a link that has no program.
	inject(2, "meta priority set 0")
	onNodes(t, "ip -6 rule add to 2001:db8:19:$((3 - n))::/64 unreachable", "ip -6 rule delete to 2001:db8:19:$((3 - n))::/64 unreachable")

	got := startTrafficCheck(t).checks(t, 1)
	// A Service may or may not pick the unit that cannot be reached.
	certain := slices.DeleteFunc(got[doctor.Fail], func(line string) bool {
		return (strings.HasPrefix(line, "from a") || strings.HasPrefix(line, "connected UDP")) && !strings.Contains(line, "IPv4") && strings.HasSuffix(line, "PodNetwork")
	})
	assert.ElementsMatch(t, []string{
		"public port [n1] [TCP/IPv4] PublicPortsBlocked",
		"outside [n1] [UDP/IPv4] NodePortsBlocked",
		"public port [n1] [UDP/IPv4] NodePortsBlocked",
		"outside [n2] [TCP/IPv4 UDP/IPv4] NoUplink",
		"public port [n2] [TCP/IPv4 UDP/IPv4] NoUplink",
		"pod to pod [n1 n2] [TCP/IPv6 UDP/IPv6] PodNetwork",
		"host to pod [n1 n2] [TCP/IPv6 UDP/IPv6] PodNetwork",
		"relayed [n1 n2] [TCP/IPv6 UDP/IPv6] PodNetwork",
	}, certain)
	awaitNoDoctorObjects(t, SystemNamespace)
}

// The node that is left is checked as a cluster of one.
func TestDoctorTrafficWithoutAnAgent(t *testing.T) {
	RemoveAgent(t, 2)
	// The DaemonSet's affinity now leaves n2 out, so the doctor checks it only by name.
	got := startTrafficCheck(t, "--nodes=n1,n2").checks(t, 1)
	assert.Equal(t, []string{"setup [n2] [] NoAgent"}, got[doctor.Fail])
	names := func(lines []string) (names []string) {
		for _, line := range lines {
			name, _, _ := strings.Cut(line, " [n1]")
			names = append(names, name)
		}
		return names
	}
	assert.Equal(t, []string{"setup", "from a pod", "from a host", "connected UDP", "full pool", "kept flows"}, names(got[doctor.OK]))
	assert.Equal(t, []string{"pod to pod", "host to pod", "outside", "relayed", "public port"}, names(got[doctor.Warn]))
}
