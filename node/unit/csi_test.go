package unit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/record"
)

// newCSINode returns a node whose agent runs the driver, and whose pods have the CSI volume.
func newCSINode(t *testing.T) (n *testNode, driver *fault) {
	n, driver = newEmptyNode(t), new(fault)
	n.pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: api.CSIDriver}}
	n.driver, n.portRange = driver.get, ports.Range{First: 20000, Last: 20019}
	n.launchAgent()
	return n, driver
}

// labelNamespace takes JSON.
func (n *testNode) labelNamespace(value string) {
	patch := fmt.Sprintf(`{"metadata": {"labels": {%q: %s}}}`, api.UnitsLabel, value)
	require.NoError(n, n.cluster.Patch(n.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.pod.Namespace}}, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// await begins the driver's wait for a pod.
func (n *testNode) await(pod *corev1.Pod) <-chan error {
	result, agent := make(chan error, 1), n.agent
	go func() { result <- agent.AwaitDirectory(n.Context(), pod.UID) }()
	return result
}

// timedOut returns what the driver says when its wait for a pod is over.
func (n *testNode) timedOut(pod *corev1.Pod) error {
	ctx, cancel := context.WithCancel(n.Context())
	cancel()
	return n.agent.AwaitDirectory(ctx, pod.UID)
}

func TestCSIPodIsNoUnitUntilItsNamespaceHasTheLabel(t *testing.T) {
	n, _ := newCSINode(t)
	n.labelNamespace(`"forbidden"`)
	pod := n.create(n.voicePod("voice"))
	waiting, remedy := n.await(pod), "kubectl label --overwrite namespace "+pod.Namespace+" zaroz.dev/units=allowed"
	n.awaitEvent(pod, "VolumeRefused", remedy)
	assert.ErrorContains(t, n.timedOut(pod), remedy)
	assert.NoDirExists(t, n.mounts.Home(pod.UID))
	assert.Empty(t, n.agent.get(pod.UID).Record().Public)
	assert.ErrorContains(t, n.cluster.Get(n.Context(), client.ObjectKeyFromObject(pod), &api.Unit{}), "not found")

	n.labelNamespace(`"Allowed"`)
	require.NoError(t, <-waiting)
	first, _ := n.mounts.published.Load(pod.UID)
	assert.Len(t, portsIn(t, first.([]byte)), 3, "the container starts with its ports")
	base := n.awaitPattern(pod, 0)

	// Without the label, new pods are held back. Those that run carry on, also if the checkpoint is lost.
	n.labelNamespace("null")
	n.stopAgent()
	n.stateDir = t.TempDir()
	n.containers.newest.Store(&record.Container{})
	n.launchAgent()
	require.NoError(t, n.timedOut(pod), "a repeated call waits for nothing")
	n.awaitEvent(n.create(n.voicePod("late")), "VolumeRefused", remedy)
	n.eventually(func(c *assert.CollectT) { assert.Len(c, n.agent.Served(), 1) })
	n.awaitNumbers(pod, base, base, base+1)
}

func TestCSIPodLearnsWhatIsWrongWithTheDriver(t *testing.T) {
	n, driver := newCSINode(t)
	n.labelNamespace(`"allowed"`)
	driver.set(errors.New("the kubelet has refused the driver"))
	first := n.create(n.voicePod("first"))
	n.awaitEvent(first, "VolumeRefused", "the kubelet has refused")
	driver.set(nil)
	require.NoError(t, <-n.await(first))

	n.stopAgent()
	n.driver = nil
	n.launchAgent()
	second := n.create(n.voicePod("second"))
	for _, pod := range []*corev1.Pod{first, second} {
		n.awaitEvent(pod, "VolumeRefused", "csi.enabled=true")
	}
	assert.False(t, n.mounts.Published(second.UID))
}

func TestDriverDoesNotWaitForAPodThatWillNeverStart(t *testing.T) {
	n, _ := newCSINode(t)
	assert.ErrorContains(t, n.timedOut(n.pod), "API server")

	for name, grace := range map[string]int64{"terminating": 30, "gone": 0} {
		pod := n.create(n.voicePod(name))
		n.awaitEvent(pod, "VolumeRefused", "does not allow")
		// The wait has looked at the pod once it asks whether to give up.
		ctx := &watchedContext{Context: t.Context(), asked: notify.New()}
		result := make(chan error)
		go func() { result <- n.agent.AwaitDirectory(ctx, pod.UID) }()
		<-ctx.asked
		require.NoError(t, n.cluster.Delete(n.Context(), pod, client.GracePeriodSeconds(grace)))
		assert.ErrorContains(t, <-result, "being deleted", name)
	}

	pod := n.voicePod("sub-path")
	pod.Spec.Containers[0].VolumeMounts[0].SubPathExpr = "$(POD_UID)/zaroz"
	assert.ErrorContains(t, <-n.await(n.create(pod)), "subPathExpr: remove that")
	n.awaitEvent(pod, "VolumeRefused", "subPathExpr: remove that")

	pod = n.voicePod("unmounted")
	pod.Spec.Containers[0].VolumeMounts = nil
	assert.ErrorContains(t, <-n.await(n.create(pod)), "no unit")
}

type watchedContext struct {
	context.Context
	asked notify.Notifier
}

func (c *watchedContext) Done() <-chan struct{} {
	c.asked.Notify()
	return c.Context.Done()
}

func TestCSIPodThatAsksForEveryPortTakesNone(t *testing.T) {
	n, _ := newCSINode(t)
	n.labelNamespace(`"allowed"`)
	greedy := func(name string, count int) *corev1.Pod {
		pod, names := n.voicePod(name), []string(nil)
		pod.Spec.Containers[0].Ports = nil
		for i := range count {
			names = append(names, fmt.Sprint("p", i))
			pod.Spec.Containers[0].Ports = append(pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: names[i], ContainerPort: int32(1000 + i)})
		}
		pod.Annotations[api.PublicPortsAnnotation] = strings.Join(names, ",")
		return n.create(pod)
	}
	n.awaitEvent(greedy("all", 10000), "VolumeRefused", "declares 10000 ports")
	wholeRange := greedy("range", 20)
	n.awaitEvent(wholeRange, "BadAnnotation", "the limit with the CSI volume is 16")
	require.NoError(t, <-n.await(wholeRange))
	n.awaitPattern(n.create(n.voicePod("neighbour")), 0)
}
