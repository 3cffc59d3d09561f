package doctor

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// edit applies the fields of a YAML map, written without its braces, to an object.
func edit[T any](t *testing.T, object *T, fields string) *T {
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), object), fields)
	return object
}

func one[T any](t *testing.T, fields string) []*T { return []*T{edit(t, new(T), fields)} }

func healthy(t *testing.T) *facts {
	return &facts{
		version: "v1.34.1", system: "ops",
		nodes: one[corev1.Node](t, `metadata: {name: n1, labels: {kubernetes.io/os: linux}}, status: {nodeInfo: {kernelVersion: 6.1.0-60-cloud-amd64},
			conditions: [{type: Ready, status: 'True'}], addresses: [{type: InternalIP, address: 10.0.0.1}]}`),
		agent:      edit(t, &corev1.PodSpec{}, "nodeSelector: {kubernetes.io/os: linux}, tolerations: [{operator: Exists}], containers: [{name: agent}]"),
		agents:     one[corev1.Pod](t, "spec: {nodeName: n1}, status: {conditions: [{type: Ready, status: 'True'}]}"),
		workloads:  one[api.Workload](t, "metadata: {namespace: games, name: arena}"),
		namespaces: one[corev1.Namespace](t, "metadata: {name: games}"),
		services: one[corev1.Service](t, `metadata: {namespace: games, name: arena, labels: {zaroz.dev/workload: arena}},
			spec: {type: LoadBalancer, clusterIP: 10.1.0.1, ports: [{protocol: UDP, port: 7777, nodePort: 30777}]}`),
	}
}

func TestClusterChecks(t *testing.T) {
	var f *facts
	node := func(fields string) { edit(t, f.nodes[0], fields) }
	workload := func(fields string) { edit(t, &f.workloads[0].Spec, fields) }
	pool := func(fields string) {
		f.nodePools = one[unstructured.Unstructured](t, "kind: NodePool, metadata: {name: games}, spec: {template: {spec: {"+fields+"}}}")
	}
	handler := func(taint string) {
		f.handlers = one[appsv1.Deployment](t, "spec: {template: {spec: {containers: [{env: [{name: TAINT_NODE, value: '"+taint+"'}]}]}}}")
	}
	const onTalos, storage = "status: {nodeInfo: {osImage: Talos (v1.11.0)}}", "containers: [{resources: {requests: {ephemeral-storage: 1Gi}}}]"
	const virtual = "metadata: {name: fargate, labels: {kubernetes.io/os: linux, eks.amazonaws.com/compute-type: fargate}}, status: {nodeInfo: {kernelVersion: '5.10'}}"
	const external = "status: {addresses: [{type: InternalIP, address: 10.0.0.1}, {type: ExternalIP, address: 192.0.2.1}]}"
	seen := map[Cause]bool{}
	for name, c := range map[string]struct {
		change     func()
		want, text string
	}{
		"all is well": {func() {}, "", "in your firewalls: 30777/UDP, 7777/UDP on a load balancer, for public ports 20000-29999"},
		"a fixed public port": {func() {
			workload("publicPorts: [a], template: {spec: {containers: [{ports: [{name: a, hostPort: 25565}, {name: b, hostPort: 26000}]}]}}")
		}, "warn PrivateHost", "firewalls: 25565/TCP, 30777/UDP"},
		"another range":     {func() { f.agent.Containers[0].Args = []string{"--public-port-range", "7000-8000"} }, "", "ports 7000-8000"},
		"before an install": {func() { f.agent, f.nodes = nil, append(f.nodes, one[corev1.Node](t, virtual)...) }, "warn NotInstalled", "ok    kernel"},
		"old Kubernetes":    {func() { f.version = "v1.31.9-eks-1234567" }, "FAIL OldKubernetes", "EKS, where Zaroz has not been tried"},
		"old kernel":        {func() { node("status: {nodeInfo: {kernelVersion: 5.15.0-1116-azure}}") }, "FAIL OldKernel", "n1; OldKernel; 5.15.0"},
		"no agent":          {func() { f.agents = nil }, "FAIL NoAgent", ""},
		"no node selected":  {func() { f.agent.NodeSelector["pool"] = "none" }, "FAIL NoAgent", "selects no node"},
		"dead node":         {func() { f.nodes[0].Status.Conditions = nil }, "warn NodeNotReady", ""},
		"virtual node":      {func() { f.nodes = append(f.nodes, one[corev1.Node](t, virtual)...) }, "FAIL VirtualNode", "fargate"},
		"untolerated node": {func() {
			f.agent.Tolerations, f.nodes = nil, append(f.nodes, one[corev1.Node](t, virtual+", spec: {taints: [{key: a, effect: NoSchedule}]}")...)
		}, "", ""},
		"Dataplane V2":   {func() { f.daemonSets = one[appsv1.DaemonSet](t, "metadata: {namespace: kube-system, name: anetd}") }, "FAIL NoKubeProxy", ""},
		"Cilium alone":   {func() { f.cilium = one[corev1.ConfigMap](t, "data: {kube-proxy-replacement: 'true'}") }, "FAIL NoKubeProxy", ""},
		"Cilium beside":  {func() { f.cilium = one[corev1.ConfigMap](t, "data: {kube-proxy-replacement: 'false'}") }, "warn ", "beside Cilium"},
		"IPVS in a file": {func() { f.kubeProxy = one[corev1.ConfigMap](t, `data: {config: "ipvs: {}\nmode: \"ipvs\"\n"}`) }, "FAIL IPVS", ""},
		"IPVS as a flag": {func() {
			f.daemonSets = one[appsv1.DaemonSet](t, "metadata: {namespace: kube-system, name: kube-proxy}, spec: {template: {spec: {containers: [{command: [a, --proxy-mode=ipvs]}]}}}")
		}, "FAIL IPVS", ""},
		"unused settings of IPVS":     {func() { f.kubeProxy = one[corev1.ConfigMap](t, `data: {config: "ipvs: {}\n# mode: ipvs\nmode: ''\n"}`) }, "", ""},
		"Zaroz under Talos' baseline": {func() { node(onTalos); f.namespaces[0].Name = "ops" }, "warn AgentForbidden", "ops"},
		"a driver that may not be seen": {func() {
			f.agent, f.partial = nil, true
			edit(t, f.namespaces[0], "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted, zaroz.dev/units: allowed}}")
		}, "", ""},
		"Talos' baseline": {func() { node(onTalos) }, "warn HostPathForbidden", "games"},
		"Talos with CSI": {func() {
			node(onTalos)
			f.namespaces[0].Labels, f.agent.Containers[0].Args = map[string]string{"zaroz.dev/units": "allowed"}, []string{"--kubelet-dir=/var/lib/kubelet"}
		}, "", "Talos"},
		"private host": {func() { workload("publicPorts: [game]") }, "warn PrivateHost", ""},
		"a private address first": {func() {
			workload("publicPorts: [game]")
			node("status: {addresses: [{type: InternalIP, address: 100.64.0.1}, {type: InternalIP, address: '2001:db8::1'}]}")
		}, "warn PrivateHost", ""},
		"an external address": {func() { workload("publicPorts: [game]"); node(external) }, "", "ok    public host"},
		"an external address that is not used": {func() {
			workload("publicPorts: [game]")
			node(external)
			f.agent.Containers[0].Args = []string{"--public-address-types=internalip"}
		}, "warn PrivateHost", ""},
		"IP targets": {func() { f.services[0].Annotations = map[string]string{api.NLBTargetTypeAnnotation: "ip"} }, "FAIL PodTargets", "games/arena"},
		"a group of pods": {func() {
			f.services[0].Annotations = map[string]string{api.NEGAnnotation: `{"exposed_ports": {"80": {}}}`}
		}, "FAIL PodTargets", ""},
		"named host": {func() {
			workload("publicPorts: [game]")
			node("metadata: {annotations: {zaroz.dev/public-host: a.example}}")
		}, "", "ok    public host"},
		"MetalLB": {func() { f.l2Advertisements = one[unstructured.Unstructured](t, "kind: L2Advertisement") }, "warn MetalLBLayer2", "games/arena"},
		"MetalLB spread": {func() {
			f.l2Advertisements = one[unstructured.Unstructured](t, "kind: L2Advertisement")
			f.services[0].Annotations = map[string]string{api.BalanceAnnotation: "cluster"}
		}, "", ""},
		"ServiceLB": {func() {
			f.version = "v1.34.1+k3s1"
			f.daemonSets = one[appsv1.DaemonSet](t, "metadata: {labels: {svccontroller.k3s.cattle.io/svcname: arena, svccontroller.k3s.cattle.io/svcnamespace: games}}")
		}, "warn ServiceLB", "k3s, where"},
		"gVisor": {func() {
			workload("template: {spec: {runtimeClassName: safe}}")
			f.classes = one[nodev1.RuntimeClass](t, "metadata: {name: safe}, handler: runsc")
		}, "FAIL Sandbox", ""},
		"a GPU's runtime": {func() {
			workload("template: {spec: {runtimeClassName: gpu}}")
			f.classes = one[nodev1.RuntimeClass](t, "metadata: {name: gpu}, handler: nvidia")
		}, "", ""},
		"disk requests":         {func() { workload("template: {spec: {" + storage + "}}") }, "warn AgentEvictedFirst", ""},
		"disk requests of both": {func() { workload("template: {spec: {" + storage + "}}"); edit(t, f.agent, storage) }, "", ""},
		"AKS":                   {func() { node("metadata: {labels: {kubernetes.azure.com/cluster: a}}") }, "warn AKSRefusesUpgrade", "--allowed-host-ports"},
		"GKE":                   {func() { f.version = "v1.34.1-gke.1000" }, "", "GKE"},
		"GKE, long matches":     {func() { f.version = "v1.34.1-gke.1000"; workload("drainTimeout: never") }, "warn GKECutsDrain", ""},
		"a managed node group":  {func() { node("metadata: {labels: {eks.amazonaws.com/nodegroup: a}}") }, "warn EKSUpgradeFails", ""},
		"Karpenter's default":   {func() { pool("") }, "warn SlowDrift", "NodePool games"},
		"Karpenter in a hurry":  {func() { pool("terminationGracePeriod: 30m") }, "warn KarpenterCutsDrain", "too short for games/arena"},
		"Karpenter and spread":  {func() { pool("terminationGracePeriod: 2h"); workload("scheduling: spread") }, "warn NodeForEachPod", ""},
		"no spot taint":         {func() { handler("false") }, "warn NoSpotTaint", ""},
		"spot taint":            {func() { handler("true") }, "", "ok    spot"},
	} {
		f = healthy(t)
		c.change()
		report := f.check().finish(Options{})
		var got []string
		for _, check := range report {
			if check.Result != OK {
				got, seen[check.Cause] = append(got, check.Result+" "+string(check.Cause)), true
				assert.True(t, check.Cause == "" || check.Remedy != "", "%s has a remedy", check.Cause)
			}
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), name)
		assert.Contains(t, report.String(), c.text, name)
	}
	for cause := range clusterRemedies {
		assert.True(t, seen[cause], "%s has no case", cause)
	}
}

func TestInspectReadsWhatItMay(t *testing.T) {
	admin, config, namespace := testenv.Client(t), testenv.Config(t), testenv.Namespace(t)
	inspect := func(c client.Reader) string {
		report, err := Inspect(t.Context(), c, config, namespace)
		require.NoError(t, err)
		return report.String()
	}
	assert.Contains(t, inspect(admin), "NotInstalled", "the kinds of Karpenter and MetalLB are missing, which is no error")

	testenv.AddKinds(t, schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePool"})
	for _, object := range testenv.Template(t, "agent/daemonset.yaml") {
		object.SetNamespace(namespace)
		require.NoError(t, admin.Create(t.Context(), object))
	}
	for _, fields := range []string{
		"apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: games}",
		"apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: cilium-config}, data: {kube-proxy-replacement: 'true'}",
		"apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/os: linux}}, status: {conditions: [{type: Ready, status: 'True'}]}",
		"apiVersion: v1, kind: Node, metadata: {name: aci, labels: {kubernetes.io/os: linux, type: virtual-kubelet}}",
	} {
		require.NoError(t, admin.Create(t.Context(), edit(t, &unstructured.Unstructured{}, fields)))
	}
	report := inspect(admin)
	for _, want := range []string{"FAIL  agents         n1; NoAgent\n", "SlowDrift; NodePool games", "Cilium replaces kube-proxy"} {
		assert.Contains(t, report, want)
	}
	assert.NotContains(t, report, "VirtualNode")
	require.NoError(t, admin.Create(t.Context(), edit(t, &corev1.ConfigMap{}, "metadata: {namespace: kube-system, name: kube-proxy}, data: {config.conf: 'mode: ipvs'}")))
	assert.Contains(t, inspect(admin), "FAIL  network        IPVS")

	config.Impersonate.UserName = "guest"
	guest, err := client.New(config, client.Options{Scheme: admin.Scheme()})
	require.NoError(t, err)
	report = inspect(guest)
	assert.Contains(t, report, "not checked: you may not list nodes")
	assert.NotContains(t, report, "NotInstalled", "that cannot be known")
}
