//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

const unitsPerNode = 50

// simulate stands in for the scheduler, and for the kubelets and agents of nodes that do not exist,
// until the row ends. Like an agent it watches each Unit by name, and it accepts every offer.
func simulate(t *testing.T, ns *e2e.Namespace) {
	unbound := cache.NewListWatchFromClient(e2e.Clientset.CoreV1().RESTClient(), "pods", ns.Name, fields.OneTermEqualSelector("spec.nodeName", ""))
	none, err := e2e.Clientset.CoreV1().Pods(ns.Name).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	// A busy API server drops a watcher that falls behind.
	pods, err := watchtools.NewRetryWatcherWithContext(t.Context(), none.ResourceVersion, unbound)
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	starting := make(chan struct{}, 16)
	running.Go(func() {
		n := 0
		for event := range pods.ResultChan() {
			if event.Type != watch.Added {
				continue
			}
			u := simulated{t, event.Object.(*corev1.Pod), fmt.Sprint("simulated-", n/unitsPerNode), n}
			if n%unitsPerNode == 0 {
				u.addNode()
			}
			n++
			running.Go(func() {
				starting <- struct{}{}
				u.runPod()
				<-starting
				u.serve()
			})
		}
		assert.Error(t, t.Context().Err(), "the watch on pods has ended early")
	})
}

type simulated struct {
	t      *testing.T
	pod    *corev1.Pod
	node   string
	number int
}

func (u simulated) check(err error) {
	if u.t.Context().Err() == nil && !apierrors.IsConflict(err) {
		assert.NoError(u.t, err)
	}
}

func (u simulated) addNode() {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: u.node},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	u.check(e2e.Kube.Create(u.t.Context(), node))
	// A node without an agent gets no allocation. The DaemonSet leaves alone a pod that has another owner.
	agent := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: e2e.SystemNamespace, Name: u.node, Labels: map[string]string{api.PartLabel: api.AgentName},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: u.node, Containers: []corev1.Container{{Name: "agent", Image: "none"}},
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		},
	}
	u.check(e2e.Kube.Create(u.t.Context(), agent))
	agent.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Name: "agent", Ready: true}}}
	u.check(e2e.Kube.Status().Update(u.t.Context(), agent))
}

func (u simulated) runPod() {
	ctx, pods := u.t.Context(), e2e.Clientset.CoreV1().Pods(u.pod.Namespace)
	u.check(pods.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: u.pod.Name}, Target: corev1.ObjectReference{Name: u.node}}, metav1.CreateOptions{}))
	address := netip.AddrFrom4([4]byte{198, 19, byte(100 + u.number>>8), byte(u.number)}).String()
	u.pod.ResourceVersion, u.pod.Spec.NodeName = "", u.node
	u.pod.Status.Phase, u.pod.Status.PodIP = corev1.PodRunning, address
	u.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: u.pod.Spec.Containers[0].Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
	}}
	_, err := pods.UpdateStatus(ctx, u.pod, metav1.UpdateOptions{})
	u.check(err)
}

func (u simulated) serve() {
	ctx := u.t.Context()
	changes, err := e2e.Kube.Watch(ctx, &api.UnitList{}, client.InNamespace(u.pod.Namespace), client.MatchingFields{"metadata.name": u.pod.Name})
	if u.check(err); err != nil {
		return
	}
	for event := range changes.ResultChan() {
		if unit, ok := event.Object.(*api.Unit); ok && unit.Spec.Node == u.node {
			u.report(ctx, unit)
		}
	}
}

func (u simulated) report(ctx context.Context, unit *api.Unit) {
	var status any
	switch offer, answer := unit.Spec.Allocation, unit.Status.Allocation; {
	case unit.Status.PodUID == "":
		status = api.Report{Node: u.node, PodUID: u.pod.UID, Ready: true, Accepting: true, InSet: true}
	case offer != nil && (answer == nil || answer.Token != offer.Token):
		generation := unit.Status.Allocations + 1
		status = map[string]any{"allocations": generation, "allocation": api.Answer{
			Token: offer.Token, ID: offer.ID, State: api.Accepted, Generation: generation, AllocatedAt: new(metav1.Now()),
		}}
	case offer == nil && answer != nil:
		status = map[string]any{"allocation": nil}
	default:
		return
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": unit.ResourceVersion}, "status": status})
	u.check(err)
	u.check(e2e.Kube.Status().Patch(ctx, unit, client.RawPatch(types.MergePatchType, patch)))
}
