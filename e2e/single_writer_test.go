//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// saveOnSIGTERM makes a container log its start to /save/log, and take three seconds to save on SIGTERM.
func saveOnSIGTERM(c *corev1.Container) {
	c.SecurityContext, c.Args = nil, nil
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: "save", MountPath: "/save"})
	c.Command = []string{"sh", "-c", `echo open >>/save/log; trap 'sleep 3; echo saved >>/save/log; exit 0' TERM
		arena -drain=false -linger=false & wait`}
}

// awaitSecondWriter waits until a second saveOnSIGTERM container has started on node 1, and checks that the first had
// finished saving by then.
func awaitSecondWriter(t *testing.T, ns *Namespace) {
	t.Helper()
	var log []byte
	Eventually(t, func(c *assert.CollectT) {
		log, _ = os.ReadFile(Node(1).Path("/var/lib/" + ns.Name + "/log"))
		assert.Equal(c, 2, strings.Count(string(log), "open"))
	})
	assert.Equal(t, "open\nsaved\nopen\n", string(log))
}

// watchForEarlyEnds returns a check that no pod was marked as finished while its container ran, and that the kubelet
// refused none. A pod that is marked too early loses its name, its share of the node and, under Calico, its network.
func watchForEarlyEnds(t *testing.T, ns *Namespace) (check func()) {
	changes, err := Kube.Watch(t.Context(), &corev1.PodList{}, client.InNamespace(ns.Name))
	require.NoError(t, err)
	var faults []string
	var watching sync.WaitGroup
	watching.Go(func() {
		for event := range changes.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && api.Finished(pod) {
				if s := pod.Status.ContainerStatuses; pod.Status.Reason != "" || len(s) > 0 && s[0].State.Running != nil {
					faults = append(faults, fmt.Sprint(pod.Name, " ", pod.Status.Phase, " ", pod.Status.Reason))
				}
			}
		}
	})
	return func() {
		changes.Stop()
		watching.Wait()
		assert.Empty(t, faults)
	}
}

func TestShutdownOfAStatefulSetsPodLeavesOneWriter(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	spec := ArenaPod("", 1)
	saveOnSIGTERM(&spec.Spec.Containers[0])
	spec.Spec.Volumes, spec.Spec.TerminationGracePeriodSeconds = append(spec.Spec.Volumes, saveVolume(ns)), new(int64(60))
	noEarlyEnd := watchForEarlyEnds(t, ns)
	ns.Create(&appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "world"},
		Spec:       appsv1.StatefulSetSpec{Selector: &metav1.LabelSelector{MatchLabels: spec.Labels}, Template: templateOf(spec)},
	})
	pod := ns.Pod("world-0")
	pod.AwaitReason("")
	pod.Signal("shutdown", "")
	awaitSecondWriter(t, ns)
	noEarlyEnd()
}

func TestShutdownInAPoolKeepsThePodsPlaceUntilItEnds(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1)
	spec := &w.Spec.Template.Spec
	saveOnSIGTERM(&spec.Containers[0])
	spec.Volumes, spec.TerminationGracePeriodSeconds = []corev1.Volume{saveVolume(ns)}, new(int64(60))
	spec.NodeSelector, spec.Containers[0].Resources = onlyOn(1), mostOfANode(t, 1)
	noEarlyEnd := watchForEarlyEnds(t, ns)
	ns.Create(w)
	ns.AwaitPool(w)[0].Signal("shutdown", "")
	awaitSecondWriter(t, ns)
	noEarlyEnd()
}

func TestRolloutOverOneClaimLeavesOneWriter(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1)
	withVolume(t, ns, w)
	ns.Create(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "save-world"}, Spec: w.Spec.VolumeClaimTemplates[0].Spec})
	spec := &w.Spec.Template.Spec
	w.Spec.VolumeClaimTemplates, spec.Containers[0].VolumeMounts = nil, nil
	saveOnSIGTERM(&spec.Containers[0])
	spec.Volumes = []corev1.Volume{{Name: "save", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "save-world"},
	}}}
	spec.TerminationGracePeriodSeconds = new(int64(60))
	ns.Create(w)
	pod := ns.AwaitPool(w)[0]
	crowd := ConnectPlayers(t, 1, Route{ControlPlane, TCP, pod.GameAddr(IPv4)})
	ns.Edit(w, func() { w.Spec.Template.Labels = map[string]string{"build": "2"} })
	awaitNotice(pod, api.DrainReplace)
	assert.Len(t, ns.Units(t), 1)
	crowd.Finish()
	awaitSecondWriter(t, ns)
}
