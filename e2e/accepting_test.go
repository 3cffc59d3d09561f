//go:build e2e

package e2e

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestFullUnitGetsNoNewPlayerAndLosesNone(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(ArenaService("arena"))
	full := ns.StartUnits(ArenaPod("full", 1), ArenaPod("open", 1))[0]
	routes := []Route{{Client, UDP, service.NodePort(1, IPv4, UDP)}, {Client, TCP, service.NodePort(1, IPv4, TCP)}}
	var crowds []*Crowd
	for _, route := range routes {
		route.Await(t, "full", "open")
		crowd := ConnectPlayers(t, 40, route)
		require.Equal(t, []string{"full", "open"}, crowd.Units.Names())
		crowds = append(crowds, crowd)
	}
	awaitPodReady(ns, "full", true)

	full.Sh("echo false > /zaroz/signals/accepting")
	full.AwaitReason(api.ReasonNotAccepting)
	// kube-proxy would drop UDP flows only after the EndpointSlices have changed, so give it that chance.
	awaitEndpoint(ns, "full", false)
	for until := time.Now().Add(2 * time.Second); time.Now().Before(until); time.Sleep(100 * time.Millisecond) {
		for _, route := range routes {
			route.Reaches(t, "open")
		}
	}
	require.NoError(t, ns.Get("full", full.Pod))
	assert.True(t, api.Holds(full.Pod, corev1.PodReady), "a full pod stays Ready")

	full.Sh("echo true > /zaroz/signals/accepting")
	full.AwaitReason("")
	for i, route := range routes {
		route.Reaches(t, "full", "open")
		crowds[i].Finish()
	}
}

func TestPlayersSurviveRandomAcceptingChanges(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(loadBalancer("arena"))
	pods := ns.StartUnits(ArenaPod("a1", 1), ArenaPod("b1", 1), ArenaPod("a2", 2), ArenaPod("b2", 2))
	inPod, onNode := ns.Start(PlainPod("client", 1))[0].Host(), Node(2).Host(t)
	outside := outsideRoutes(service, 1)
	var inside []Route
	for _, f := range Families {
		for _, network := range []Network{TCP, UDP, Sendto} {
			inside = append(inside, Route{inPod, network, service.ClusterIP(f)}, Route{onNode, network, service.ClusterIP(f)})
		}
	}
	awaitAll(t, outside, "a1", "b1")
	awaitAll(t, inside, "a1", "b1", "a2", "b2")
	direct, internal := ConnectPlayers(t, 20, outside...), ConnectPlayers(t, 5, inside...)
	pods[0].Signal("accepting", "false")
	pods[1].Signal("accepting", "false")
	relayed := ConnectPlayers(t, 15, outside...)
	require.Equal(t, []string{"a2", "b2"}, relayed.Units.Names())

	random := rand.New(rand.NewPCG(1, 2))
	for until := time.Now().Add(30 * time.Second); time.Now().Before(until); {
		pods[random.IntN(len(pods))].Signal("accepting", strconv.FormatBool(random.IntN(2) == 0))
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	}
	for _, crowd := range []*Crowd{direct, internal, relayed} { // 80, 60 and 60 players
		crowd.Finish()
	}
}
