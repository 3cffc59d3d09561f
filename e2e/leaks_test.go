//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestFiftyPodsLeaveNothingBehind(t *testing.T) {
	ns := NewNamespace(t)
	ns.AllowCSI()
	service := ns.Expose(ArenaService("arena"))
	onNode := Node(1).Host(t)
	var addresses [][16]byte
	comeAndGo := func(wave string, count int) {
		var specs []*corev1.Pod
		for i := range count {
			spec := ArenaPod(fmt.Sprint(wave, i), Nodes[i%2])
			spec.Annotations[api.PublicPortsAnnotation] = "game"
			if i%4 >= 2 {
				WithCSI(spec)
			}
			specs = append(specs, spec)
		}
		for _, pod := range ns.StartUnits(specs...) {
			addresses = append(addresses, pod.Addr(IPv4).As16(), pod.Addr(IPv6).As16())
			for _, route := range []Route{
				{Client, TCP, service.NodePort(pod.Node(), IPv4, TCP)}, {Client, UDP, service.NodePort(pod.Node(), IPv6, UDP)},
				{Client, UDP, publicAddr(pod, "game", IPv4)}, {onNode, Sendto, service.ClusterIP(IPv4)},
			} {
				player, _, err := route.Join()
				require.NoError(t, err, route)
				player.Leave()
			}
		}
		require.NoError(t, ns.Client.DeleteAllOf(t.Context(), &corev1.Pod{}))
		awaitNoUnits(t)
	}
	Route{Client, TCP, service.NodePort(1, IPv4, TCP)}.Await(t, Refused)
	Route{Client, TCP, service.NodePort(2, IPv4, TCP)}.Await(t, Refused)
	// The agent starts some things only once, for its first unit. Those are no leak.
	comeAndGo("warm-up-", 2)
	before := map[Node]map[string]int{}
	for _, n := range Nodes {
		Eventually(t, func(c *assert.CollectT) {
			before[n] = agentResources(c, n)
			assert.Zero(c, before[n]["entries in zaroz_units"])
		})
	}

	comeAndGo("first-", 25)
	comeAndGo("second-", 25)
	for _, n := range Nodes {
		Eventually(t, func(c *assert.CollectT) {
			for what, count := range agentResources(c, n) {
				assert.LessOrEqual(c, count, before[n][what], what)
			}
			// The counts alone could hide a leak, because an earlier test's flows expire meanwhile.
			for name, entries := range mapsOf(c, n) {
				left := slices.DeleteFunc(entries, func(entry []byte) bool {
					return !slices.ContainsFunc(addresses, func(a [16]byte) bool { return bytes.Contains(entry, a[:]) })
				})
				assert.Zero(c, len(left), "entries in %s with a pod's address", name)
			}
		}, "what %s holds", n.Name())
		t.Logf("%s before and after: %v", n.Name(), before[n])
	}
}
