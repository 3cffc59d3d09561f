package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

const terminationHandler = "aws-node-termination-handler"

// check returns what the facts say. A check that does not apply to the cluster is left out.
func (f *facts) check() (r Report) {
	for _, check := range []func(*Report){
		f.checkPlatform, f.checkVersion, f.checkNodes, f.checkNetwork, f.checkPodSecurity, f.checkPublicHosts, f.checkLoadBalancers,
		f.checkSandboxes, f.checkEviction, f.checkUpgrades, f.checkKarpenter, f.checkTerminationHandler,
	} {
		check(&r)
	}
	return r
}

// below reports whether a version is lower than least. One that cannot be read is not.
func below(text, least string) bool {
	v, err := version.ParseGeneric(text)
	return err == nil && v.LessThan(version.MustParseGeneric(least))
}

func nameOf(object client.Object) string { return object.GetNamespace() + "/" + object.GetName() }

func (f *facts) checkVersion(r *Report) {
	c := Check{Name: "kubernetes", Result: OK, Detail: f.version}
	if below(f.version, "1.32") {
		c.Result, c.Cause = Fail, OldKubernetes
	}
	r.add(c)
}

// agentNodes returns the nodes that have an agent or should have one.
func (f *facts) agentNodes() []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(f.nodes), func(n *corev1.Node) bool {
		if f.agent == nil {
			return isVirtual(n) || n.Labels[corev1.LabelOSStable] != "linux"
		}
		return !selects(f.agent, n)
	})
}

func isVirtual(n *corev1.Node) bool {
	return n.Labels["eks.amazonaws.com/compute-type"] == "fargate" || n.Labels["type"] == "virtual-kubelet" ||
		slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "virtual-kubelet.io/provider" })
}

func (f *facts) checkNodes(r *Report) {
	nodes, served := f.agentNodes(), servedNodes(f.agents)
	switch {
	case f.partial:
	case f.agent == nil:
		r.add(Check{Name: "agents", Result: Warn, Cause: NotInstalled})
	case len(nodes) == 0 && len(f.nodes) > 0:
		r.add(Check{Name: "agents", Result: Fail, Cause: NoAgent, Detail: "the DaemonSet selects no node"})
	}
	for _, n := range nodes {
		agent := Check{Name: "agents", Result: OK, Nodes: []string{n.Name}}
		switch {
		case isVirtual(n):
			agent.Result, agent.Cause = Fail, VirtualNode
		case !isReady(n):
			agent.Result, agent.Cause = Warn, NodeNotReady
		case !served[n.Name]:
			agent.Result, agent.Cause = Fail, NoAgent
		}
		if f.agent != nil && !f.partial {
			r.add(agent)
		}
		kernel := Check{Name: "kernel", Result: OK, Nodes: []string{n.Name}}
		if release := n.Status.NodeInfo.KernelVersion; below(release, "6.1") {
			kernel.Result, kernel.Cause, kernel.Detail = Fail, OldKernel, release
		}
		if !isVirtual(n) {
			r.add(kernel)
		}
	}
}

func (f *facts) checkNetwork(r *Report) {
	switch {
	case slices.ContainsFunc(f.daemonSets, func(d *appsv1.DaemonSet) bool { return nameOf(d) == "kube-system/anetd" }):
		r.add(Check{Name: "network", Result: Fail, Cause: NoKubeProxy, Detail: "the cluster has GKE Dataplane V2"})
	case f.usesIPVS():
		r.add(Check{Name: "network", Result: Fail, Cause: IPVS, Detail: "kube-proxy is set to IPVS mode"})
	case len(f.cilium) == 0:
	case slices.Contains([]string{"true", "strict"}, strings.ToLower(f.cilium[0].Data["kube-proxy-replacement"])):
		r.add(Check{Name: "network", Result: Fail, Cause: NoKubeProxy, Detail: "Cilium replaces kube-proxy"})
	default:
		r.add(Check{Name: "network", Result: Warn, Detail: "Zaroz has not been tried beside Cilium: run zaroz doctor --traffic"})
	}
}

// ipvsMode matches that mode in kube-proxy's configuration file, and among its flags.
var ipvsMode = regexp.MustCompile(`(?m)(^mode: *["']?|--proxy-mode[= ])ipvs\b`)

func (f *facts) usesIPVS() bool {
	var settings []string
	for _, config := range f.kubeProxy {
		settings = slices.AppendSeq(settings, maps.Values(config.Data))
	}
	for _, set := range f.daemonSets {
		if nameOf(set) == "kube-system/kube-proxy" {
			for _, c := range set.Spec.Template.Spec.Containers {
				settings = append(settings, strings.Join(slices.Concat(c.Command, c.Args), " "))
			}
		}
	}
	return slices.ContainsFunc(settings, ipvsMode.MatchString)
}

// checkPodSecurity looks at Zaroz's namespace and the Workloads'. Of the defaults for those without a label, only Talos'
// is known.
func (f *facts) checkPodSecurity(r *Report) {
	var refusing []string
	onTalos, hasDriver := f.platform() == talos, f.partial || f.agentFlag("--kubelet-dir") != ""
	for _, ns := range f.namespaces {
		level := ns.Labels["pod-security.kubernetes.io/enforce"]
		switch {
		case level == "privileged", level == "" && (!onTalos || ns.Name == "kube-system"):
		case ns.Name == f.system:
			r.add(Check{Name: "pod security", Result: Warn, Cause: AgentForbidden, Detail: ns.Name})
		case hasDriver && api.AllowsUnits(ns):
		case slices.ContainsFunc(f.workloads, func(w *api.Workload) bool { return w.Namespace == ns.Name }):
			refusing = append(refusing, ns.Name)
		}
	}
	r.addAll(Check{Name: "pod security", Result: Warn, Cause: HostPathForbidden}, refusing)
}

// addAll adds a check that names some objects, if there are any.
func (r *Report) addAll(c Check, names []string) {
	if c.Detail = someOf(names); len(names) > 0 {
		r.add(c)
	}
}

func (f *facts) workloadsThat(holds func(*api.Workload) bool) (names []string) {
	for _, w := range f.workloads {
		if holds(w) {
			names = append(names, nameOf(w))
		}
	}
	return names
}

func (f *facts) checkPublicHosts(r *Report) {
	if len(f.workloadsThat(func(w *api.Workload) bool { return len(w.Spec.PublicPorts) > 0 })) == 0 {
		return
	}
	for _, n := range f.agentNodes() {
		c := Check{Name: "public host", Result: OK, Nodes: []string{n.Name}}
		if addr, err := netip.ParseAddr(f.publicHost(n)); err == nil && (addr.IsPrivate() || carrierNAT.Contains(addr)) {
			c.Result, c.Cause = Warn, PrivateHost
		}
		r.add(c)
	}
}

var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

// publicHost returns the address that a node's agent picks, or "" if the node's annotation chooses the host.
func (f *facts) publicHost(n *corev1.Node) string {
	if n.Annotations[api.PublicHostAnnotation] != "" {
		return ""
	}
	for _, kind := range api.SplitNames(cmp.Or(f.agentFlag("--public-address-types"), "ExternalIP,InternalIP")) {
		for _, a := range n.Status.Addresses {
			if strings.EqualFold(string(a.Type), kind) {
				return a.Address
			}
		}
	}
	return ""
}

func (f *facts) checkLoadBalancers(r *Report) {
	var toPods, oneNode, throughPod []string
	for _, s := range f.services {
		if api.Balanced(s) && (api.HasAWSIPTargets(s) || api.HasPodNEG(s)) {
			toPods = append(toPods, nameOf(s))
		}
		if !api.Balanced(s) || s.Spec.Type != corev1.ServiceTypeLoadBalancer {
			continue
		}
		if len(f.l2Advertisements) > 0 && (!api.SpreadsOverCluster(s) || s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal) {
			oneNode = append(oneNode, nameOf(s))
		}
		if slices.ContainsFunc(f.daemonSets, func(d *appsv1.DaemonSet) bool {
			return d.Labels["svccontroller.k3s.cattle.io/svcname"] == s.Name && d.Labels["svccontroller.k3s.cattle.io/svcnamespace"] == s.Namespace
		}) {
			throughPod = append(throughPod, nameOf(s))
		}
	}
	r.addAll(Check{Name: "load balancer", Result: Fail, Cause: PodTargets}, toPods)
	r.addAll(Check{Name: "load balancer", Result: Warn, Cause: MetalLBLayer2}, oneNode)
	r.addAll(Check{Name: "load balancer", Result: Warn, Cause: ServiceLB}, throughPod)
}

func (f *facts) checkSandboxes(r *Report) {
	sandboxes := map[string]bool{}
	for _, class := range f.classes {
		sandboxes[class.Name] = api.SandboxOf(class.Handler) != ""
	}
	r.addAll(Check{Name: "runtime", Result: Fail, Cause: Sandbox},
		f.workloadsThat(func(w *api.Workload) bool { return sandboxes[ptr.Deref(w.Spec.Template.Spec.RuntimeClassName, "")] }))
}

// checkEviction finds units that would outlast the agent on a full disk. The kubelet evicts the pods that exceed their
// request first, whatever their priority, and the agent's log exceeds a request of nothing.
func (f *facts) checkEviction(r *Report) {
	requests := func(c corev1.Container) bool {
		return !c.Resources.Requests.StorageEphemeral().IsZero() || !c.Resources.Limits.StorageEphemeral().IsZero()
	}
	if f.agent != nil && !requests(agentContainer(f.agent)) && !strings.HasPrefix(f.agent.PriorityClassName, "system-") {
		r.addAll(Check{Name: "eviction", Result: Warn, Cause: AgentEvictedFirst},
			f.workloadsThat(func(w *api.Workload) bool { return slices.ContainsFunc(w.Spec.Template.Spec.Containers, requests) }))
	}
}

// drainingOver returns the Workloads whose matches may hold a node for longer than limit.
func (f *facts) drainingOver(limit time.Duration) []string {
	return f.workloadsThat(func(w *api.Workload) bool {
		timeout, limited := w.Spec.DrainTimeout.Or(time.Hour)
		return !limited || timeout > limit
	})
}

func (f *facts) checkUpgrades(r *Report) {
	switch p := f.platform(); {
	case p == aks:
		r.add(Check{Name: "upgrades", Result: Warn, Cause: AKSRefusesUpgrade})
	case p == gke:
		r.addAll(Check{Name: "upgrades", Result: Warn, Cause: GKECutsDrain}, f.drainingOver(time.Hour))
	case slices.ContainsFunc(f.agentNodes(), func(n *corev1.Node) bool { return n.Labels["eks.amazonaws.com/nodegroup"] != "" }):
		r.addAll(Check{Name: "upgrades", Result: Warn, Cause: EKSUpgradeFails}, f.drainingOver(15*time.Minute))
	}
}

func (f *facts) checkKarpenter(r *Report) {
	for _, pool := range f.nodePools {
		text, _, _ := unstructured.NestedString(pool.Object, "spec", "template", "spec", "terminationGracePeriod")
		c := Check{Name: "karpenter", Result: OK, Detail: "NodePool " + pool.GetName()}
		if period, err := time.ParseDuration(text); err != nil {
			c.Result, c.Cause = Warn, SlowDrift
		} else if cut := f.drainingOver(period); len(cut) > 0 {
			c.Result, c.Cause, c.Detail = Warn, KarpenterCutsDrain, fmt.Sprintf("%s allows %s, which is too short for %s", c.Detail, text, someOf(cut))
		}
		r.add(c)
	}
	if len(f.nodePools) > 0 {
		r.addAll(Check{Name: "karpenter", Result: Warn, Cause: NodeForEachPod}, f.workloadsThat(func(w *api.Workload) bool { return w.Spec.Scheduling == api.Spread }))
	}
}

func (f *facts) checkTerminationHandler(r *Report) {
	check := func(owner client.Object, pod *corev1.PodSpec) {
		c := Check{Name: "spot", Result: Warn, Cause: NoSpotTaint, Detail: nameOf(owner)}
		for _, container := range pod.Containers {
			if slices.ContainsFunc(container.Env, func(e corev1.EnvVar) bool {
				on, _ := strconv.ParseBool(e.Value)
				return e.Name == "TAINT_NODE" && on
			}) {
				c.Result, c.Cause = OK, ""
			}
		}
		r.add(c)
	}
	for _, d := range f.handlers {
		check(d, &d.Spec.Template.Spec)
	}
	for _, d := range f.daemonSets {
		if d.Labels[api.PartLabel] == terminationHandler {
			check(d, &d.Spec.Template.Spec)
		}
	}
}
