//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// withBothVolumes runs a test twice at once: with the hostPath, and with the CSI volume under Pod Security restricted.
func withBothVolumes(t *testing.T, test func(*testing.T, *Namespace)) {
	t.Parallel()
	for _, volume := range []string{"hostPath", "csi"} {
		t.Run(volume, func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			if volume == "csi" {
				ns.Restrict()
			}
			test(t, ns)
		})
	}
}

func hasCSI(pod *Pod) bool { return api.UnitMounts(&pod.Spec)[0].CSI }

func TestRestrictedWorkloadCarriesAMatch(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := drainWorkload(1)
	before := startSingleUnit(ns, w)
	require.False(t, hasCSI(before))
	allocateUnit(t, ns, before, "first")
	unchanged := snapshotPod(t, ns, before)

	// The label alone gives the next pod the CSI volume, and replaces nothing.
	ns.AllowCSI()
	ns.Edit(w, func() { w.Spec.Replicas = new(int32(2)) })
	pods := ns.AwaitPool(w)
	require.Len(t, pods, 2)
	for _, pod := range pods {
		assert.Equal(t, pod.Name != before.Name, hasCSI(pod), pod.Name)
	}
	unchanged()

	ns = NewNamespace(t)
	ns.Restrict()
	w = drainWorkload(1)
	pod := startSingleUnit(ns, w)
	assert.Equal(t, allocateUnit(t, ns, pod, "match"), pod.Sh("cat /zaroz/allocation.json"))
	assert.Equal(t, "755 0\n777 0\n", pod.Sh("stat -c '%a %g' /zaroz /zaroz/signals"), "fsGroup changes nothing")
	connectPublicPlayers(t, pod).Finish()
	pod.Signal("shutdown", "")
	awaitGone(ns, pod.Name, &corev1.Pod{})
	assert.Zero(t, unitMountsOnceGone(t, pod))
}

// unitMountsOnceGone waits until the node has dropped the pod's unit, and counts the pod's mounts that are left.
func unitMountsOnceGone(t *testing.T, pod *Pod) int {
	Eventually(t, func(c *assert.CollectT) {
		assert.NoDirExists(c, pod.Node().Path("/run/zaroz/state/mounts/"+string(pod.UID)))
	})
	return unitMounts(t, pod)
}

func TestCSIPodWaitsForTheLabelOfItsNamespace(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	kept, deleted := WithCSI(publicUnit("kept", 1)), WithCSI(publicUnit("deleted", 1))
	ns.Create(kept, deleted)
	for _, name := range []string{"kept", "deleted"} {
		ns.AwaitEvent(name, api.AllowUnits(ns.Name))
	}
	ns.awaitStatus("kept", "PROBLEM VolumeRefused", api.AllowUnits(ns.Name))
	assert.Empty(t, ns.Units(t))

	// The kubelet's call would wait for longer than this does.
	ns.Delete(deleted)
	awaitGone(ns, "deleted", &corev1.Pod{})

	ns.AllowCSI()
	pod := ns.Pod("kept")
	pod.AwaitReason("")
	allReach(t, publicRoutes(pod), "kept")
}

// nodeWithoutTheDriverSaysSo needs agents that run without --kubelet-dir.
func nodeWithoutTheDriverSaysSo(t *testing.T) {
	ns := NewNamespace(t)
	ns.Restrict()
	pod := ArenaPod("unit", 1)
	ns.Create(pod)
	ns.AwaitEvent("unit", api.InstallCSI)
	ns.Delete(pod)
	awaitGone(ns, "unit", &corev1.Pod{})
}

func TestCSIPodWaitsForTheAgentOfItsNode(t *testing.T) {
	ns := NewNamespace(t)
	ns.Restrict()
	end := RemoveAgent(t, 2)
	pod := ArenaPod("unit", 2)
	delete(pod.Labels, api.WorkloadLabel)
	ns.Create(pod)
	ns.AwaitEvent("unit", "no agent runs on node n2")
	end()
	ns.Pod("unit").AwaitReason("")
}

// The kubelet finds the volume on its disk after the reboot, so it must unpublish it, although Publish has failed.
func TestCSIPodThatIsRefusedAfterARebootCanBeDeleted(t *testing.T) {
	ns := NewNamespace(t)
	ns.Restrict()
	pod := ns.StartUnits(ArenaPod("unit", 2))[0]
	ns.label(api.UnitsLabel, "null")
	rebooted := time.Now()
	Cluster(t, "reboot", "2")
	ns.AwaitEvent("unit", api.AllowUnits(ns.Name))
	// The kubelet writes this file just before it calls.
	record := filepath.Join(filepath.Dir(pod.CSIPath()), "vol_data.json")
	Eventually(t, func(c *assert.CollectT) {
		written, err := os.Stat(record)
		require.NoError(c, err)
		assert.True(c, written.ModTime().After(rebooted))
	})
	ns.Delete(pod.Pod)
	awaitGone(ns, "unit", &corev1.Pod{})
	awaitSystem(t)
}

func TestRestrictedPodAtItsWorstHarmsNoOther(t *testing.T) {
	t.Parallel()
	home, ns := NewNamespace(t), NewNamespace(t)
	ns.Restrict()
	route := Route{Client, UDP, home.Expose(ArenaService("arena")).NodePort(1, IPv4, UDP)}
	neighbour := home.StartUnits(publicUnit("neighbour", 1))[0]
	route.Await(t, "neighbour")
	crowd, unchanged := ConnectPlayers(t, 2, append(publicRoutes(neighbour), route)...), snapshotFiles(t, neighbour)

	greedy := func(name string, ports int) *corev1.Pod {
		pod, names := ArenaPod(name, 1), []string(nil)
		pod.Spec.Containers[0].Ports = nil
		for i := range ports {
			names = append(names, fmt.Sprint("p", i))
			pod.Spec.Containers[0].Ports = append(pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: names[i], ContainerPort: int32(1000 + i)})
		}
		pod.Annotations[api.PublicPortsAnnotation] = strings.Join(names, ",")
		return pod
	}
	ns.Create(greedy("every-port", 2000))
	ns.AwaitEvent("every-port", "declares 2000 ports")

	// This pod claims to be the neighbour's Unit.
	impostor := ArenaPod("neighbour", 1)
	impostor.Annotations[api.UnitAnnotation] = string(neighbour.AwaitReason("").UID)
	ns.Create(impostor)

	worst := greedy("worst", 32)
	for _, key := range []string{
		api.UserDataAnnotation, api.PortPolicyAnnotation, api.ContainerAnnotation, api.QuietAfterAnnotation, api.ActivityAnnotation,
		api.ReleaseAfterAnnotation, api.NoShowTimeoutAnnotation, api.IgnorePortsAnnotation, api.AllocationKey, api.RelayingAnnotation,
		api.FaultAnnotation, api.AvoidedNodesAnnotation, "zaroz.dev/shutdown", "prometheus.io/port",
	} {
		worst.Annotations[key] = strings.Repeat("[9,", 5000)
	}
	for i := range 1000 {
		worst.Labels[fmt.Sprint("label-", i)] = strings.Repeat("x", 63)
	}
	worst.Labels[api.PartLabel] = api.AgentName
	assert.Empty(t, ns.StartUnits(worst)[0].AwaitReason("").Status.PublicEndpoints)
	for _, text := range []string{"names 32 ports", "metadata.labels is ignored"} {
		ns.AwaitEvent("worst", text)
	}

	late := home.StartUnits(publicUnit("late", 1))[0]
	allReach(t, publicRoutes(late), "late")
	late.Signal("accepting", "false")
	route.Reaches(t, "neighbour")
	unchanged()
	crowd.Finish()
}

func TestAgentKilledBetweenCSICalls(t *testing.T) {
	ns, unlabelled := NewNamespace(t), NewNamespace(t)
	ns.Restrict()
	first := ns.StartUnits(publicUnit("first", 1))[0]
	crowd, unchanged := ConnectPlayers(t, 1, publicRoutes(first)...), snapshotFiles(t, first)
	restart := func(agent *Pod, meanwhile func()) {
		freezeThenKill(t, agent, meanwhile)
		awaitSocket(t, first)
	}
	works := func(ns *Namespace, name string) *Pod {
		pod := ns.Pod(name)
		pod.AwaitReason("")
		pod.Sh("echo false > /zaroz/signals/accepting")
		pod.AwaitReason(api.ReasonNotAccepting)
		return pod
	}

	// The agent dies while one Publish waits for its unit, and before it has heard another.
	unlabelled.Create(WithCSI(ArenaPod("waiting", 1)))
	unlabelled.AwaitEvent("waiting", api.AllowUnits(unlabelled.Name))
	restart(Node(1).Agent(t), func() {
		early := ArenaPod("early", 1)
		ns.Create(early)
		Eventually(t, func(c *assert.CollectT) { assert.DirExists(c, Node(1).Path(KubeletDir+"/pods/"+string(early.UID))) })
	})
	unlabelled.AllowCSI()
	waiting, early := works(unlabelled, "waiting"), works(ns, "early")

	// It dies before an Unpublish.
	restart(Node(1).Agent(t), func() {
		ns.Delete(early.Pod)
		Eventually(t, func(c *assert.CollectT) { assert.False(c, early.Running()) })
		require.DirExists(t, early.CSIPath())
	})
	awaitGone(ns, "early", &corev1.Pod{})
	assert.Zero(t, unitMountsOnceGone(t, early))

	// Pods come and go during an upgrade.
	Cluster(t, "kubectl", "-n", SystemNamespace, "rollout", "restart", "daemonset/"+api.AgentName)
	ns.Create(ArenaPod("upgraded", 1))
	unlabelled.Delete(waiting.Pod)
	awaitSystem(t)
	works(ns, "upgraded")
	awaitGone(unlabelled, "waiting", &corev1.Pod{})

	// The kubelet cannot register a driver without the API server, and has to be asked again.
	agent := Node(1).Agent(t)
	end := Outage(t, "stop")
	restart(agent, func() {})
	Eventually(t, func(c *assert.CollectT) {
		out, _ := script("node", "1", "sh", "-c", "cat /var/log/pods/*_"+string(agent.UID)+"/agent/*")
		assert.Contains(c, out, "the kubelet has refused the driver")
	})
	end()
	ns.Create(ArenaPod("after-outage", 1))
	works(ns, "after-outage")

	unchanged()
	first.Sh("echo false > /zaroz/signals/accepting")
	first.AwaitReason(api.ReasonNotAccepting)
	crowd.Finish()
	awaitSystem(t)
}
