package platform

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// This file plays the parts of the scheduler, the kubelets and the agents.

// addNode adds a Ready node with a working agent.
func (f *fixture) addNode(name string) {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	require.NoError(f.t, f.admin.Create(f.ctx, node))
	f.t.Cleanup(func() { assert.NoError(f.t, f.admin.Delete(context.Background(), node)) })
	f.patch(node, "spec: {taints: null}") // The API server taints each new node as not ready.
	agent := f.addPod("agent-"+name, name, map[string]string{api.PartLabel: api.AgentName})
	if f.replica != nil {
		syncStore(f, f.Nodes, corev1.SchemeGroupVersion)
		syncStore(f, f.Agents, corev1.SchemeGroupVersion, client.MatchingLabels(agent.Labels))
	}
}

func (f *fixture) addPod(name, node string, labels map[string]string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: f.meta(name), Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "server", Image: "game"}}}}
	pod.Labels = labels
	require.NoError(f.t, f.admin.Create(f.ctx, pod))
	f.runContainer(pod)
	return pod
}

var lastIP int

func (f *fixture) runContainer(pod *corev1.Pod) {
	lastIP++
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, fmt.Sprintf("10.0.%d.%d", lastIP/256%256, lastIP%256)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "server", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(f.clock.Now())}},
	}}
	require.NoError(f.t, f.admin.Status().Patch(f.ctx, pod, patch))
}

// report changes what the agent reports about a unit.
func (f *fixture) report(name string, change func(*api.Report)) {
	u := f.unit(name)
	patch := client.MergeFrom(u.DeepCopy())
	change(&u.Status.Report)
	require.NoError(f.t, f.admin.Status().Patch(f.ctx, u, patch))
}

func (f *fixture) reportFree(pod *corev1.Pod, node string) {
	f.report(pod.Name, func(r *api.Report) {
		*r = api.Report{Node: node, PodUID: pod.UID, Ready: true, Accepting: true, InSet: true, Quiet: true, Players: new(int32(0)), WatchesAllocations: true}
	})
}

// addUnits adds free units whose pods Zaroz did not create.
func (f *fixture) addUnits(node string, names ...string) {
	for _, name := range names {
		pod := f.addPod(name, node, map[string]string{api.WorkloadLabel: "arena"})
		f.await("the store has the pod", func() bool { return f.Pods.Get(f.key(name)) != nil })
		require.NoError(f.t, f.admin.Create(f.ctx, &api.Unit{ObjectMeta: f.meta(name), Spec: api.UnitSpec{Origin: api.OriginPod, Workload: "arena", Node: node}}))
		f.reportFree(pod, node)
	}
	f.sync()
}

// startPods puts each pod that has no node on n1, where it becomes a free unit.
func (f *fixture) startPods() {
	for _, pod := range f.pods() {
		if pod.Spec.NodeName == "" {
			binding := &corev1.Binding{ObjectMeta: f.meta(pod.Name), Target: corev1.ObjectReference{Kind: "Node", Name: "n1"}}
			require.NoError(f.t, f.admin.SubResource("binding").Create(f.ctx, &pod, binding))
			f.runContainer(&pod)
			f.reportFree(&pod, "n1")
			if api.PassthroughPorts(&pod) != nil {
				f.report(pod.Name, func(r *api.Report) { r.Passthrough = true })
			}
		}
	}
}

// giveNotices confirms each request to drain.
func (f *fixture) giveNotices() {
	for _, u := range f.units() {
		if drain := u.Spec.Drain; drain != nil {
			f.report(u.Name, func(r *api.Report) { r.DrainReason, r.InSet = drain.Reason, false })
		}
	}
}

// endPods removes the pods that have had SIGTERM, and returns their names.
func (f *fixture) endPods() (names []string) {
	for _, pod := range f.pods() {
		if pod.DeletionTimestamp != nil {
			require.NoError(f.t, f.admin.Delete(f.ctx, &pod, client.GracePeriodSeconds(0)))
			names = append(names, pod.Name)
		}
	}
	return names
}
