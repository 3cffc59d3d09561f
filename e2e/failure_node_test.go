//go:build e2e

package e2e

import (
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func readyEndpointNodes(c *assert.CollectT, ns *Namespace) (nodes []string) {
	var list discoveryv1.EndpointSliceList
	require.NoError(c, ns.Client.List(ns.t.Context(), &list))
	for _, slice := range list.Items {
		for _, e := range slice.Endpoints {
			if slice.Labels[discoveryv1.LabelServiceName] == "arena" && slice.AddressType == discoveryv1.AddressTypeIPv4 && *e.Conditions.Ready {
				nodes = append(nodes, *e.NodeName)
			}
		}
	}
	return nodes
}

// poolOnNode2 starts a pool whose one unit is on node 2. Its replacement may go anywhere.
func poolOnNode2(t *testing.T) (*Namespace, *Service, *Pod) {
	ns, w := NewNamespace(t), ArenaWorkload(1)
	var pod *Pod
	startOn(t, ns, w, 2, func() { pod = ns.AwaitPool(w)[0] })
	return ns, ns.Expose(ArenaService("arena")), pod
}

// awaitReplacement waits until a unit on node 1 is the only ready endpoint, allocates it, and returns its name.
func awaitReplacement(t *testing.T, ns *Namespace, lost *Pod) string {
	Eventually(t, func(c *assert.CollectT) { assert.Equal(c, []string{"n1"}, readyEndpointNodes(c, ns)) }, "a replacement on node 1")
	ns.Create(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "next"}, Spec: api.AllocationSpec{Workload: "arena"}})
	name := awaitAllocation(ns, "next", api.Allocated).Status.Unit
	assert.NotEqual(t, lost.Name, name)
	return name
}

func TestCutOffNodeKeepsItsMatches(t *testing.T) {
	ns, svc, pooled := poolOnNode2(t)
	t.Cleanup(func() { Cluster(t, "heal", "2") })
	allocation := allocateUnit(t, ns, pooled, "match-1")
	// This player moves for good if kube-proxy deletes the unit's conntrack entries. A relayed one only may lose a packet.
	connected := Route{Node(1).Host(t), UDP, svc.ClusterIP(IPv4)}
	routes := slices.Concat(outsideRoutes(svc, 1), outsideRoutes(svc, 2), routesTo(connected.From, svc.ClusterIP), []Route{connected})
	awaitAll(t, routes, pooled.Name)
	crowd := ConnectPlayers(t, 3, routes...)

	Cluster(t, "cut", "2")
	connected.Await(t, awaitReplacement(t, ns, pooled))

	Cluster(t, "heal", "2")
	Cluster(t, "kubectl", "wait", "node/n2", "--for=condition=Ready", "--timeout=60s")
	pooled.Signal("busy", "")
	pooled.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, api.Busy, u.Status.Activity) })
	assert.Equal(t, allocation, pooled.Read(t, "allocation.json"))
	crowd.Finish()
	awaitSystem(t)
}

func TestDeadNodeIsReplacedAndComesBackClean(t *testing.T) {
	ns, svc, pooled := poolOnNode2(t)
	relayed := sendForever(t, Route{Client, UDP, svc.NodePort(1, IPv4, UDP)})
	inside := sendForever(t, Route{Node(1).Host(t), Sendto, svc.ClusterIP(IPv4)})
	awaitAnswersFrom := func(unit string) {
		Eventually(t, func(c *assert.CollectT) { assert.Equal(c, []string{unit, unit}, []string{relayed(), inside()}) })
	}
	awaitAnswersFrom(pooled.Name)

	spec := ArenaPod("plain", 2)
	spec.Annotations[api.PublicPortsAnnotation] = "game"
	plain := ns.StartUnits(spec)[0]
	allocateUnit(t, ns, plain, "match-1")
	plain.Signal("accepting", "false")
	before := plain.AwaitReason(api.ReasonNotAccepting).Status

	requestUnits := ArenaWorkload(0)
	requestUnits.Name, requestUnits.Spec.Template.Spec.NodeSelector = "request-units", onlyOn(2)
	ns.Create(requestUnits, &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: "world"}, Spec: api.UnitSpec{Workload: requestUnits.Name}})
	awaitUnitPhase(ns, "world", api.PhaseRunning)
	requestUnit := ns.Pod("world")

	restricted := NewNamespace(t)
	restricted.Restrict()
	withCSI := restricted.StartUnits(ArenaPod("with-csi", 2))[0]
	withCSI.Signal("accepting", "false")
	withCSI.AwaitReason(api.ReasonNotAccepting)

	reboot := sync.OnceFunc(func() { Cluster(t, "reboot", "2") })
	defer reboot()
	Cluster(t, "kill", "2")
	awaitAnswersFrom(awaitReplacement(t, ns, pooled))

	reboot()
	after := plain.AwaitUnit(func(c *assert.CollectT, u *api.Unit) {
		assert.True(c, u.Status.InSet)
		assert.Nil(c, u.Status.Allocation)
	}).Status
	assert.Equal(t, before.PublicEndpoints, after.PublicEndpoints)
	Route{Client, UDP, netip.AddrPortFrom(Node(2).Addr(IPv4), uint16(after.PublicEndpoints[0].Port))}.Await(t, "plain")
	assert.JSONEq(t, "null", plain.Read(t, "allocation.json"))
	assert.Regexp(t, `"generation": ?2`, allocateUnit(t, ns, plain, "match-2"))
	Eventually(t, func(c *assert.CollectT) {
		assert.True(c, apierrors.IsNotFound(ns.Get(pooled.Name, new(api.Unit))), "a pool unit runs once")
		assert.NoDirExists(c, pooled.Path(""))
	})
	awaitRestart(ns, requestUnit)
	withCSI.AwaitReason("")
	awaitSystem(t)
}
