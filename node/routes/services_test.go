package routes

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/kubenet"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func fromYAML[T any](t *testing.T, text string) *T {
	var v T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &v))
	return &v
}

func TestTranslateService(t *testing.T) {
	service := fromYAML[corev1.Service](t, `
metadata: {namespace: games, name: front, labels: {zaroz.dev/workload: arena}}
spec:
  clusterIP: 10.96.0.5
  clusterIPs: [10.96.0.5, "fd00::5"]
  externalIPs: [203.0.113.9]
  loadBalancerSourceRanges: [" 192.0.2.7/24 "]
  externalTrafficPolicy: Local
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
  ports:
  - {name: game, protocol: UDP, port: 7777, nodePort: 30777, targetPort: game}
  - {name: voice, protocol: SCTP, port: 9, targetPort: 9}
  - {name: web, protocol: TCP, port: 80, targetPort: 8080}
status:
  loadBalancer: {ingress: [{ip: 203.0.113.1}, {ip: 203.0.113.2, ipMode: Proxy}, {hostname: lb.example}]}`)
	slices := []*discoveryv1.EndpointSlice{fromYAML[discoveryv1.EndpointSlice](t, `
ports: [{name: game, protocol: UDP, port: 7000}]
endpoints:
- {addresses: [10.0.2.3], nodeName: n2, targetRef: {uid: b}, conditions: {ready: true}}
- {addresses: [10.0.2.2], nodeName: n2, targetRef: {uid: a}, conditions: {ready: true}}
- {addresses: [10.0.3.2], targetRef: {uid: silent}, conditions: {ready: false}}
- {addresses: [10.0.1.3], nodeName: n1, targetRef: {uid: full}, conditions: {ready: false}}
- {addresses: [10.0.1.2], nodeName: n1, targetRef: {uid: local}, conditions: {ready: true}}`),
		fromYAML[discoveryv1.EndpointSlice](t, `
ports: [{name: game, protocol: UDP, port: 7000}]
endpoints: [{addresses: [10.0.2.3], nodeName: n2, targetRef: {uid: b}, conditions: {ready: false}}]`)}
	n2 := netip.MustParseAddr("10.1.0.2")

	require.True(t, api.Balanced(service))
	require.Equal(t, lb.Service{
		Name: "games/front", Pool: "games/arena",
		ClusterIPs: kubenet.Addrs("10.96.0.5", "fd00::5"), ExternalIPs: kubenet.Addrs("203.0.113.9"), LoadBalancerIPs: kubenet.Addrs("203.0.113.1"),
		SourceRanges: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, Affinity: time.Minute, ExternalLocal: true,
		Ports: []lb.ServicePort{
			{Protocol: lb.UDP, Port: 7777, NodePort: 30777, TargetName: "game", Remote: []lb.Endpoint{
				{ID: "a", Addr: netip.MustParseAddrPort("10.0.2.2:7000"), Node: n2, InSet: true},
				{ID: "b", Addr: netip.MustParseAddrPort("10.0.2.3:7000"), Node: n2},
			}, Advertised: []lb.Endpoint{{ID: "local", Addr: netip.MustParseAddrPort("10.0.1.2:7000"), InSet: true}}},
			{Protocol: lb.TCP, Port: 80, Target: 8080},
		},
	}, translateService(service, slices, "n1", peers{"n2": {Addrs: kubenet.Addrs("fd01::2", "10.1.0.2")}}, false))
	require.Len(t, translateService(service, slices, "n1", nil, true).Ports[0].Advertised, 2)

	service.Spec.Selector = map[string]string{"app": "arena"}
	require.False(t, api.Balanced(service))
	service.Spec.Selector, service.Spec.ClusterIP = nil, corev1.ClusterIPNone
	require.False(t, api.Balanced(service))
}

func TestPeersOutliveTheirAgentsPods(t *testing.T) {
	listed := map[types.UID]*discoveryv1.EndpointSlice{
		"v4": fromYAML[discoveryv1.EndpointSlice](t, `endpoints:
- {addresses: [10.1.0.1], nodeName: n1}
- {addresses: [10.1.0.2], nodeName: n2}
- {addresses: [10.1.0.2], nodeName: n2}`),
		"v6": fromYAML[discoveryv1.EndpointSlice](t, `endpoints: [{addresses: ["fd01::2"], nodeName: n2}]`),
	}
	p := peers(nil).next(listed, "n1", noon)
	want := kubenet.Addrs("10.1.0.2", "fd01::2")
	require.Equal(t, want, topology{Peers: p}.nodes().Peers)
	p = p.next(nil, "n1", noon.Add(time.Hour))
	require.Equal(t, want, topology{Peers: p}.nodes().Peers)
	require.Empty(t, p.next(nil, "n1", noon.Add(time.Hour+peerGrace)))
}
