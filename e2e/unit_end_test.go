//go:build e2e

package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// The kubelet evicts a pod to make room for a critical pod in the same way as it does under node pressure.
func TestRequestUnitRestartsAfterKubeletEviction(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0)
	w.Spec.Template.Spec.NodeSelector, w.Spec.Template.Spec.Containers[0].Resources = onlyOn(2), mostOfANode(t, 2)
	ns.Create(w)
	requestUnit := startRequestUnit(ns, m)
	critical := PlainPod("critical", 2)
	critical.Spec.PriorityClassName, critical.Spec.Containers[0].Resources = "system-node-critical", mostOfANode(t, 2)
	ns.Delete(ns.Start(critical)[0].Pod)
	run := awaitRestart(ns, requestUnit).AwaitReason("").Spec.LastRun
	assert.Contains(t, run.Message, "its node ended the pod: Pod was preempted")
}

func TestPodThatTheKubeletRefusesIsNoCrash(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1)
	w.Spec.Template.Spec.NodeName = "n1"
	w.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10000")}
	ns.Create(w)
	refused := map[string]bool{}
	Eventually(t, func(c *assert.CollectT) {
		for _, u := range ns.Units(c) {
			if run := u.Spec.LastRun; run != nil {
				assert.False(t, run.Early)
				assert.Contains(t, run.Message, "OutOfcpu")
				refused[u.Name] = true
			}
		}
		assert.GreaterOrEqual(c, len(refused), 2, "a refused unit is replaced")
	})
	awaitReadyReason(ns, w, "FailedCreate", "OutOfcpu")
	assert.Nil(t, w.Status.BackOff)
}

func TestPutRestartsARequestUnitOrResetsItsIdleTime(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(0)
	w.Spec.IdleAction, w.Spec.IdleTimeout = api.IdleStop, &metav1.Duration{Duration: time.Hour}
	ns.Create(w)
	requestUnit := startRequestUnit(ns, m)

	requestUnit.Kill()
	requestUnit.AwaitReason(api.ReasonNotRunning)
	assert.NotEqual(t, requestUnit.UID, startRequestUnit(ns, m).UID, "a request that comes before the Unit shows the crash still restarts it")

	requestUnit = ns.Pod("world")
	requestUnit.Signal("idle", "")
	time.Sleep(4 * time.Second)
	asked := time.Now().Truncate(time.Second)
	startRequestUnit(ns, m)
	ns.Edit(w, func() { w.Spec.IdleTimeout.Duration = 4 * time.Second })
	stopped := awaitUnitPhase(ns, "world", api.PhaseStopped).Spec.LastRun.At
	assert.GreaterOrEqual(t, stopped.Sub(asked), 4*time.Second, "the request reset its idle time")
}

func TestIdleActionEndsAnAllocatedUnitAtOnce(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1, "-drain=false")
	w.Spec.IdleAction, w.Spec.IdleTimeout = api.IdleStop, &metav1.Duration{}
	ns.Create(w)
	pod := ns.AwaitPool(w)[0]
	allocateUnit(t, ns, pod, "match")
	pod.Signal("idle", "")
	awaitGone(ns, pod.Name, &corev1.Pod{})
}

func TestUnitEndsWithTheContainerThatHasItsPublicPorts(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1, "-ready=false")
	spec := &w.Spec.Template.Spec
	spec.Containers = slices.Insert(spec.Containers, 0, corev1.Container{Name: "logs", Image: ArenaImage, Command: []string{"sleep", "1000"}})
	ns.Create(w)
	ns.awaitStatus("arena", "Containers that have /zaroz: logs")
	pod := ns.onlyPod(api.WorkloadLabel, "arena")
	pod.Signal("ready", "")
	allocateUnit(t, ns, pod, "match")
	pod.Spec.Containers = pod.Spec.Containers[1:] // Kill acts on the first container.
	pod.Kill()
	awaitGone(ns, "match", &api.Allocation{})
	awaitUnitPhase(ns, pod.Name, api.PhaseFailed)
	awaitPhase(ns, pod.Name, corev1.PodFailed) // The other container is ended too, and the pod stays for its logs.
}

func TestUnitWithADeadSidecarIsReplacedUnlessItHasAMatch(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(1)
	w.Spec.Spare.IntVal = 1
	spec := &w.Spec.Template.Spec
	spec.Containers = append(spec.Containers, corev1.Container{Name: "logs", Image: ArenaImage, Command: []string{"sleep", "1000"}})
	ns.Create(w)
	playing := ns.AwaitPool(w)[0]
	allocation, crowd := allocateUnit(t, ns, playing, "match"), connectPublicPlayers(t, playing)
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		assert.Equal(c, [2]int32{1, 1}, [2]int32{status.AllocatedReplicas, status.FreeReplicas})
	})
	var free *Pod
	for _, pod := range ns.AwaitPool(w) {
		if pod.Name != playing.Name {
			free = pod
		}
		pod.Spec.Containers = pod.Spec.Containers[1:] // Kill acts on the first container.
		pod.Kill()
	}
	ns.AwaitEvent(free.Name, "container logs exited with code 137")
	assert.NotContains(t, []string{free.Name, playing.Name}, m.Allocate("next", "").Unit.Key)
	ns.awaitStatus(playing.Name, "ContainerFailed", "container logs", "native sidecar")
	crowd.Finish()
	assert.Equal(t, allocation, playing.Read(t, "allocation.json"))
	assert.JSONEq(t, `{"draining": false}`, playing.Read(t, "state.json"))
}

func TestUnitsThatHangBeforeReadyAreReplaced(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(2)
	w.Spec.StartTimeout = "3s"
	spec := &w.Spec.Template.Spec
	spec.NodeName, spec.Volumes = "n1", []corev1.Volume{saveVolume(ns)}
	server := &spec.Containers[0]
	server.SecurityContext, server.VolumeMounts = nil, []corev1.VolumeMount{{Name: "save", MountPath: "/save"}}
	server.Command = []string{"sh", "-c", "if mkdir /save/1 || mkdir /save/2; then exec sleep 1000; fi; exec arena"}
	ns.Create(w)
	assert.Len(t, ns.AwaitPool(w), 2)
	Eventually(t, func(c *assert.CollectT) {
		events, _ := script("kubectl", "-n", ns.Name, "get", "events")
		assert.Contains(c, events, "not ready within 3s (startTimeout)")
	})
}
