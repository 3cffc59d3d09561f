//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestShutdownCompletesAJob(t *testing.T) { withBothVolumes(t, shutdownCompletesAJob) }

func shutdownCompletesAJob(t *testing.T, ns *Namespace) {
	scripts := map[string]string{
		"runs-on":       "echo > /zaroz/signals/shutdown; exec sleep 600",
		"by-socket":     "curl --unix-socket /zaroz/signal.sock -X POST http://unit/shutdown; exec sleep 600",
		"exits-at-once": "echo > /zaroz/signals/shutdown",
	}
	for name, script := range scripts {
		pod := ArenaPod(name, 0, script)
		pod.Spec.Containers[0].Command = []string{"sh", "-ec"}
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		ns.Create(&batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       batchv1.JobSpec{Template: templateOf(pod), BackoffLimit: new(int32(0))},
		})
	}
	for name := range scripts {
		Eventually(t, func(c *assert.CollectT) {
			var job batchv1.Job
			require.NoError(c, ns.Get(name, &job))
			assert.NotNil(c, job.Status.CompletionTime)
			assert.Zero(c, job.Status.Failed)
		}, name)
	}
}

func TestShutdownReplacesADeploymentsPod(t *testing.T) {
	withBothVolumes(t, shutdownReplacesADeploymentsPod)
}

func shutdownReplacesADeploymentsPod(t *testing.T, ns *Namespace) {
	route := Route{Client, TCP, ns.Expose(ArenaService("arena")).NodePort(1, IPv4, TCP)}
	spec := ArenaPod("", 1)
	ns.Create(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "arena"},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: spec.Labels}, Template: templateOf(spec)},
	})
	onlyPod := func(not string) *Pod {
		var pods corev1.PodList
		Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, ns.Client.List(t.Context(), &pods))
			require.Equal(c, 1, len(pods.Items))
			assert.NotEqual(c, not, pods.Items[0].Name)
		})
		return ns.Pod(pods.Items[0].Name)
	}
	first := onlyPod("")
	route.Await(t, first.Name)
	first.Signal("shutdown", "")
	assert.NotContains(t, route.OpenFlows(10), first.Name, "it leaves the set at once")
	route.Await(t, onlyPod(first.Name).Name)
}

func TestDeletionDrains(t *testing.T) {
	t.Parallel()
	for reason, remove := range map[string]func(*Namespace, *corev1.Pod){
		"destroy": func(ns *Namespace, pod *corev1.Pod) { ns.Delete(pod) },
		"replace": func(ns *Namespace, pod *corev1.Pod) {
			require.NoError(ns.t, ns.Client.SubResource("eviction").Create(ns.t.Context(), pod, &policyv1.Eviction{}))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			withBothVolumes(t, func(t *testing.T, ns *Namespace) { deletionDrains(t, ns, reason, remove) })
		})
	}
}

func deletionDrains(t *testing.T, ns *Namespace, reason string, remove func(*Namespace, *corev1.Pod)) {
	service := ns.Expose(ArenaService("arena"))
	spec := ArenaPod("unit", 2)
	spec.Spec.TerminationGracePeriodSeconds = new(int64(600))
	pod := ns.StartUnits(spec)[0]
	awaitPodReady(ns, "unit", true)
	var routes []Route
	for _, network := range []Network{TCP, UDP} {
		routes = append(routes, Route{Client, network, service.NodePort(1, IPv4, network)},
			Route{Client, network, service.NodePort(2, IPv4, network)},
			Route{Node(1).Host(t), network, service.ClusterIP(IPv4)})
	}
	awaitAll(t, routes, "unit")
	crowd := ConnectPlayers(t, 2, routes...)

	remove(ns, pod.Pod)
	awaitFile(pod, "state.json", `{"draining": true, "reason": "`+reason+`"}`)
	pod.AwaitReason(api.ReasonDraining)
	awaitAll(t, routes, Refused)
	crowd.Finish()
	awaitGone(ns, "unit", &corev1.Pod{})
	awaitGone(ns, "unit", &api.Unit{})
}

func TestContinuousUDPSenderMovesToALiveUnit(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	service := ns.Expose(ArenaService("arena"))
	onNode := Node(1).Host(t)
	routes := []Route{
		{Client, UDP, service.NodePort(1, IPv4, UDP)}, {Client, UDP, service.NodePort(2, IPv6, UDP)},
		{onNode, Sendto, service.ClusterIP(IPv4)}, {Node(2).Host(t), Sendto, service.ClusterIP(IPv6)},
		{onNode, UDP, service.ClusterIP(IPv4)},
	}
	awaitAll(t, routes, Refused)
	var senders []func() string
	for _, route := range routes {
		senders = append(senders, sendForever(t, route))
	}
	for _, name := range []string{"first", "second"} {
		pod := ns.StartUnits(ArenaPod(name, 1))[0]
		for i, lastAnswerer := range senders {
			Eventually(t, func(c *assert.CollectT) { assert.Equal(c, name, lastAnswerer()) }, "%s", routes[i])
		}
		ns.Delete(pod.Pod, client.GracePeriodSeconds(1))
	}
}
