//go:build bench

package bench

import (
	"testing"

	"zaroz.dev/zaroz/e2e"
)

// players measures traffic through a node port to a unit, with and without the program that counts its players.
func players(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	service := ns.Expose(e2e.ArenaService("arena"))
	server := startServer(t, ns, e2e.ArenaPod("server", 1), e2e.GamePort)
	server.AwaitReason("")
	awaitServer(t, service.NodePort(1, e2e.IPv4, e2e.TCP))
	h := newHooks(t, 1)
	h.addWatch(server)
	awaitIdleMachine(t)
	for _, l := range loads {
		to := service.NodePort(1, e2e.IPv4, l.network)
		// The target is so close to 1 that it takes more rounds to decide.
		all := alternate(3*trafficRounds, l.sent(t, to, h, true), l.sent(t, to, h, false))
		s.addRatios(l.what+" to a watched unit", l.unit, all[0], "not watched", all[1], atLeast(0.98))
	}
	addBPFShare(s, "BPF time in the pod for each of those UDP packets", h, udpLoad.sent(t, service.NodePort(1, e2e.IPv4, e2e.UDP), h, true))
}
