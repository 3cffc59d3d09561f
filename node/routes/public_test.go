package routes

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/metrics"
	"zaroz.dev/zaroz/node/ports"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestAddressTypesAsPeopleTypeThem(t *testing.T) {
	for _, list := range [][]string{{"ExternalDNS", "InternalIP"}, {" externaldns ", "", "INTERNALIP\n"}, {"ExternalDNS InternalIP"}, {"[ExternalDNS", "InternalIP]"}} {
		parsed, err := ParseAddressTypes(list)
		assert.NoError(t, err, list)
		assert.Equal(t, []string{"ExternalDNS", "InternalIP"}, parsed, list)
	}
	_, err := ParseAddressTypes([]string{"ExternalDSN"})
	assert.ErrorContains(t, err, "ExternalDNS")
	_, err = ParseAddressTypes([]string{" "})
	assert.ErrorContains(t, err, "at least one")
}

func nodeWith(annotation string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{api.PublicHostAnnotation: annotation}},
		Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: "10.0.0.1"}, {Type: corev1.NodeExternalIP, Address: "2001:db8::7"},
			{Type: corev1.NodeExternalIP, Address: "203.0.113.7"}, {Type: corev1.NodeExternalDNS, Address: "N1.Example.com."},
		}},
	}
}

func TestPublicHost(t *testing.T) {
	annotated, byAddress := publicHost{"old.example.com", true}, publicHost{Host: "203.0.113.1"}
	for name, c := range map[string]struct {
		last              publicHost
		annotation, types string
		want              publicHost
		err               string
	}{
		"the first address":             {types: "ExternalIP InternalIP", want: publicHost{Host: "2001:db8::7"}},
		"the order of the types":        {types: "InternalDNS ExternalDNS ExternalIP", want: publicHost{Host: "n1.example.com"}},
		"the annotation wins":           {annotation: " Play.Example.com. ", types: "InternalIP", want: publicHost{"play.example.com", true}},
		"the annotation is removed":     {last: annotated, types: "InternalIP", want: publicHost{Host: "10.0.0.1"}},
		"a bad one keeps the last":      {last: annotated, annotation: "https://a.example", types: "InternalIP", want: annotated, err: "is a URL"},
		"but does not pin an address":   {last: byAddress, annotation: "a.example:1", types: "InternalIP", want: publicHost{Host: "10.0.0.1"}, err: "has a port"},
		"the last address has vanished": {last: byAddress, types: "Hostname", want: byAddress, err: "no address of the type Hostname"},
	} {
		got, err := c.last.next(nodeWith(c.annotation), strings.Fields(c.types))
		assert.Equal(t, c.want, got, name)
		if c.err == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.err, name)
		}
	}
}

type noDatapath struct{}

func (noDatapath) SetNodes(lb.Nodes) error     { return nil }
func (noDatapath) SetService(lb.Service) error { return nil }
func (noDatapath) DeleteService(string) error  { return nil }

func TestSyncerFollowsTheHostAndTheNodePorts(t *testing.T) {
	cluster, namespace, stateDir, log := testenv.Client(t), testenv.Namespace(t), t.TempDir(), slog.New(slog.NewTextHandler(t.Output(), nil))
	node := nodeWith("Play.Example.com")
	node.Name = namespace
	require.NoError(t, cluster.Create(t.Context(), node))
	public := Public{Range: ports.Range{First: 30000, Last: 30010}, AddressTypes: []string{"InternalIP"}}
	syncer, err := Restore(noDatapath{}, stateDir, public, log)
	require.NoError(t, err)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c, err := kube.NewClient(ctx, testenv.Config(t), node.Name, metrics.New().Writes, log)
	require.NoError(t, err)
	// The test looks only at what the units are told of.
	var host, nodePorts atomic.Value
	var refreshes atomic.Int32
	running.Go(func() {
		syncer.Run(ctx, c, namespace, func() {
			refreshes.Add(1)
			host.Store(syncer.PublicHost())
		}, func() { nodePorts.Store(syncer.NodePorts()) })
	})
	await := func(want any, value *atomic.Value) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, value.Load()) }, time.Minute, 20*time.Millisecond)
	}
	awaitEvent := func(reason, text string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			var events corev1.EventList
			require.NoError(c, cluster.List(ctx, &events, client.MatchingFields{"involvedObject.kind": "Node", "involvedObject.name": node.Name, "reason": reason}))
			assert.True(c, slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) }), "%v", events.Items)
		}, time.Minute, 20*time.Millisecond)
	}
	annotate := func(value string) {
		node.Annotations[api.PublicHostAnnotation] = value
		require.NoError(t, cluster.Update(ctx, node))
	}
	await("play.example.com", &host)

	annotate("other.example.com:7777")
	awaitEvent("BadPublicHost", `"other.example.com:7777" has a port`)
	restarted, err := Restore(noDatapath{}, stateDir, public, log)
	require.NoError(t, err)
	require.Equal(t, "play.example.com", restarted.PublicHost())
	annotate("")
	await("10.0.0.1", &host)
	node.Status.Addresses[0].Address = "10.0.0.2"
	require.NoError(t, cluster.Status().Update(ctx, node))
	await("10.0.0.2", &host)

	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "not-ours"},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal, HealthCheckNodePort: 30020,
			Ports: []corev1.ServicePort{{Port: 53, Protocol: corev1.ProtocolUDP, NodePort: 30005}},
		},
	}
	refreshes.Store(0)
	require.NoError(t, cluster.Create(ctx, service))
	await(ports.Claims{{Protocol: "UDP", Number: 30005}: "a Service's node port", {Protocol: "TCP", Number: 30020}: "a Service's node port"}, &nodePorts)
	awaitEvent("PublicPortRangeOverlaps", "--public-port-range 30000-30010")
	require.NoError(t, cluster.Delete(ctx, service))
	await(ports.Claims{}, &nodePorts)
	require.Zero(t, refreshes.Load(), "a node port makes every unit write its files again")
}
