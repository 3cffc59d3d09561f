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
// until the row ends. Like an agent it watches each node's Units and Allocations, and it accepts every offer.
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
		n, uids := 0, new(sync.Map)
		for event := range pods.ResultChan() {
			if event.Type != watch.Added {
				continue
			}
			u := simulated{t, event.Object.(*corev1.Pod), fmt.Sprint("simulated-", n/unitsPerNode), n}
			uids.Store(u.pod.Name, u.pod.UID)
			if n%unitsPerNode == 0 {
				u.addNode()
				running.Go(u.serveOffers)
				running.Go(func() { u.serveUnits(uids) })
			}
			n++
			running.Go(func() {
				starting <- struct{}{}
				u.runPod()
				<-starting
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

// serveUnits reports each of the node's units as free. uids holds the UID of each pod, by its name.
func (u simulated) serveUnits(uids *sync.Map) {
	// A busy API server drops a watcher that falls behind, and a new watch begins with all the Units.
	for ctx := u.t.Context(); ctx.Err() == nil; {
		changes, err := e2e.Kube.Watch(ctx, &api.UnitList{}, client.MatchingFields{"spec.node": u.node})
		if u.check(err); err != nil {
			return
		}
		for event := range changes.ResultChan() {
			if unit, ok := event.Object.(*api.Unit); ok && unit.Status.PodUID == "" {
				uid, _ := uids.Load(unit.Name)
				u.patchStatus(ctx, unit, api.Report{Node: u.node, PodUID: uid.(types.UID), Ready: true, Accepting: true, InSet: true, WatchesAllocations: true})
			}
		}
	}
}

// serveOffers answers for all the units of the node, with the writes that an agent makes.
func (u simulated) serveOffers() {
	ctx := u.t.Context()
	changes, err := e2e.Kube.Watch(ctx, &api.AllocationList{}, client.MatchingFields{"spec.candidate.node": u.node})
	if u.check(err); err != nil {
		return
	}
	generations := map[string]int64{}
	for event := range changes.ResultChan() {
		al, ok := event.Object.(*api.Allocation)
		if !ok || event.Type == watch.Deleted {
			continue
		}
		unit := &api.Unit{ObjectMeta: metav1.ObjectMeta{Namespace: al.Namespace, Name: al.Spec.Candidate.Unit}}
		switch {
		case al.Status.End != nil:
			u.patchStatus(ctx, unit, map[string]any{"allocation": nil})
		case al.Offered():
			answer := &api.Answer{
				Token: al.Spec.Candidate.Token, ID: al.ID(), Name: al.Name, Since: metav1.NewMicroTime(al.CreationTimestamp.Time),
				State: api.Accepted, Generation: generations[unit.Name] + 1, AllocatedAt: new(metav1.Now()),
			}
			status := api.AllocationStatus{Revision: 1, ObservedUserData: al.Spec.Digest()}
			if status.Accept(unit.Name, answer, metav1.Now()); u.patchStatus(ctx, al, status) {
				generations[unit.Name]++
				u.patchStatus(ctx, unit, map[string]any{"allocations": answer.Generation, "allocation": answer})
			}
		}
	}
}

// patchStatus reports whether it has written. If the object has a version, that must still be the latest.
func (u simulated) patchStatus(ctx context.Context, object client.Object, status any) bool {
	patch, err := json.Marshal(map[string]any{"metadata": metav1.ObjectMeta{ResourceVersion: object.GetResourceVersion()}, "status": status})
	u.check(err)
	err = e2e.Kube.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
	u.check(err)
	return err == nil
}
