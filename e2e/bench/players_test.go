//go:build bench

package bench

import (
	"testing"

	"zaroz.dev/zaroz/e2e"
)

// players sends through a node port to a unit, with and without the program that watches it for players.
func players(t *testing.T, s *stage) {
	ns := scratch(t)
	service := ns.Expose(e2e.ArenaService("arena"))
	server := startServer(t, ns, e2e.ArenaPod("server", 1), e2e.GamePort)
	server.AwaitReason("")
	awaitServer(t, service.NodePort(1, e2e.IPv4, e2e.TCP))
	h := newHooks(t, 1)
	h.addWatch(server)
	settle(t)
	for _, l := range loads {
		to := service.NodePort(1, e2e.IPv4, l.network)
		// The target is so close to 1 that it takes more rounds to tell.
		all := alternate(3*trafficRounds, l.sent(t, to, h, true), l.sent(t, to, h, false))
		s.rounds(l.what+" to a watched unit", l.unit, all[0], "not watched", all[1], atLeast(0.98))
	}
	share(s, "BPF time in the pod for each of those UDP packets", h, loads[0].sent(t, service.NodePort(1, e2e.IPv4, e2e.UDP), h, true))
}
