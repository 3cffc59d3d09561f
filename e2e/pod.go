//go:build e2e

package e2e

import (
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// Pod is a snapshot of a pod from when it began to run. The methods that act inside the pod bypass the API server, so
// they work in an outage.
type Pod struct {
	*corev1.Pod
	t testing.TB
}

// Start creates the pods and waits until they run.
func (ns *Namespace) Start(specs ...*corev1.Pod) []*Pod {
	ns.t.Helper()
	for _, spec := range specs {
		ns.Create(spec)
	}
	var pods []*Pod
	for _, spec := range specs {
		pods = append(pods, ns.Pod(spec.Name))
	}
	return pods
}

// StartUnits is like Start, and also waits until each pod's Unit is in the set.
func (ns *Namespace) StartUnits(specs ...*corev1.Pod) []*Pod {
	ns.t.Helper()
	pods := ns.Start(specs...)
	for _, pod := range pods {
		pod.AwaitReason("")
	}
	return pods
}

// Pod waits until the named pod runs.
func (ns *Namespace) Pod(name string) *Pod {
	ns.t.Helper()
	var pod *corev1.Pod
	Eventually(ns.t, func(c *assert.CollectT) {
		pod = new(corev1.Pod)
		require.NoError(c, ns.Get(name, pod))
		assert.Equal(c, corev1.PodRunning, pod.Status.Phase)
	}, "pod %s runs", name)
	return &Pod{Pod: pod, t: ns.t}
}

// Node is where the pod runs.
func (p *Pod) Node() Node { return NodeNamed(p.Spec.NodeName) }

// Addr is the pod's own address.
func (p *Pod) Addr(f Family) netip.Addr {
	var addresses []string
	for _, ip := range p.Status.PodIPs {
		addresses = append(addresses, ip.IP)
	}
	return f.pick(addresses)
}

// Path returns the path under which the test can open a file of the pod's /zaroz.
func (p *Pod) Path(name string) string {
	return p.Node().Path(filepath.Join(api.UnitsPath, string(p.UID), "zaroz", name))
}

// Read returns a file of the pod's /zaroz.
func (p *Pod) Read(t require.TestingT, name string) string {
	content, err := os.ReadFile(p.Path(name))
	require.NoError(t, err)
	return string(content)
}

// Call makes a request on the unit's socket.
func (p *Pod) Call(method, path, body string) (status int, answer string, err error) {
	return callSocket(p.Path("signal.sock"), method, path, body)
}

// Signal sends a signal through the socket. When it returns, the signal is in force on the unit's node.
func (p *Pod) Signal(name, value string) {
	p.t.Helper()
	status, answer, err := p.Call(http.MethodPost, "/"+name, value)
	require.NoError(p.t, err)
	require.Equal(p.t, http.StatusNoContent, status, answer)
}

// AwaitUnit waits until the pod's Unit passes the check, and returns it.
func (p *Pod) AwaitUnit(check func(c *assert.CollectT, unit *api.Unit)) (unit *api.Unit) {
	p.t.Helper()
	Eventually(p.t, func(c *assert.CollectT) {
		unit = new(api.Unit)
		require.NoError(c, Kube.Get(p.t.Context(), client.ObjectKeyFromObject(p.Pod), unit))
		require.Equal(c, p.UID, unit.Status.PodUID)
		check(c, unit)
	}, "the Unit %s", p.Name)
	return unit
}

// AwaitReason waits until the Unit is out of the set for the given reason, or in the set if the reason is "".
func (p *Pod) AwaitReason(reason api.Reason) *api.Unit {
	p.t.Helper()
	return p.AwaitUnit(func(c *assert.CollectT, unit *api.Unit) {
		assert.Equal(c, reason, unit.Status.Reason)
		assert.Equal(c, reason == "", unit.Status.InSet)
	})
}

// Log returns what the pod's first container has printed. It needs the API server.
func (p *Pod) Log(t require.TestingT) string {
	options := &corev1.PodLogOptions{Container: p.Spec.Containers[0].Name}
	out, err := Clientset.CoreV1().Pods(p.Namespace).GetLogs(p.Name, options).DoRaw(p.t.Context())
	require.NoError(t, err)
	return string(out)
}

// GameAddr is where the pod's game server listens.
func (p *Pod) GameAddr(f Family) netip.AddrPort { return netip.AddrPortFrom(p.Addr(f), GamePort) }
