//go:build bench

package bench

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/e2e"
)

const manyServices = 5000

// moreClusterIPs is needed because the test cluster's own range has room for only 254 Services.
var moreClusterIPs = netip.MustParsePrefix("198.19.128.0/19")

// amongManyServices measures new connections as traffic does, beside 5,000 ordinary Services. It leaves them in its
// cluster.
func amongManyServices(t *testing.T, s *testCluster) {
	ns := e2e.NewNamespace(onFailure{t})
	c := newRivals(ns).on(t, "iptables")
	addServices(t, ns, c.server.Addr(e2e.IPv4))
	require.EventuallyWithT(t, func(e *assert.CollectT) {
		assert.Greater(e, strings.Count(c.node.Run(t, "iptables", "-t", "nat", "-S", "KUBE-SERVICES"), "cluster IP"), manyServices)
	}, 10*time.Minute, 5*time.Second, "kube-proxy has a rule for each Service")
	h := hooksOf(t, c.node, c.server)
	awaitIdleMachine(t)

	// Taking our tables off their hooks is slow beside so many rules.
	all := alternate(trafficRounds/4, c.throughZaroz(t, connectLoad, h), c.throughKubeProxy(t, connectLoad, h))
	s.addRatios(connectLoad.what+" beside 5,000 Services, node with iptables", connectLoad.unit, all[0], "kube-proxy", all[1], atLeast(2))
}

// addServices gives each Service one port and one endpoint, to which nothing is sent.
func addServices(t *testing.T, ns *e2e.Namespace, endpoint netip.Addr) {
	require.NoError(t, e2e.Kube.Create(t.Context(), &networkingv1.ServiceCIDR{
		ObjectMeta: metav1.ObjectMeta{Name: "more"}, Spec: networkingv1.ServiceCIDRSpec{CIDRs: []string{moreClusterIPs.String()}},
	}))
	add := func(c assert.TestingT, addr netip.Addr) bool {
		name := fmt.Sprintf("other-%x", addr.AsSlice())
		return assert.NoError(c, ns.Client.Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.ServiceSpec{ClusterIP: addr.String(), Ports: []corev1.ServicePort{{Port: 80}}},
		})) && assert.NoError(c, ns.Client.Create(t.Context(), &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name}},
			AddressType: discoveryv1.AddressTypeIPv4,
			Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{endpoint.String()}}},
			Ports:       []discoveryv1.EndpointPort{{Name: new(""), Port: new(int32(80))}},
		}))
	}
	// The API server takes a moment to accept the new range.
	addr := moreClusterIPs.Addr().Next()
	e2e.Eventually(t, func(c *assert.CollectT) { add(c, addr) })

	addrs := make(chan netip.Addr, manyServices)
	for range manyServices - 1 {
		addr = addr.Next()
		addrs <- addr
	}
	close(addrs)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for addr := range addrs {
				if !add(t, addr) {
					return
				}
			}
		})
	}
	writers.Wait()
	require.False(t, t.Failed())
}
