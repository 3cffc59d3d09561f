package platform

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func (f *fixture) deploy(image string) {
	f.patch(f.workload(), "spec: {template: {spec: {containers: [{name: server, image: '"+image+"'}]}}}")
}

// running returns the pods of an image that have not ended.
func (f *fixture) running(image string) []corev1.Pod {
	return slices.DeleteFunc(f.pods(), func(p corev1.Pod) bool {
		return p.Spec.Containers[0].Image != image || api.Finished(&p) || p.DeletionTimestamp != nil
	})
}

// exit ends a pod's container.
func (f *fixture) exit(pod corev1.Pod, code int32) {
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase = corev1.PodFailed
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "server", State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: code},
	}}}
	require.NoError(f.t, f.admin.Status().Patch(f.ctx, &pod, patch))
}

func (f *fixture) awaitEvent(reason string) (message string) {
	f.await("there is the Event "+reason, func() bool {
		var events corev1.EventList
		require.NoError(f.t, f.admin.List(f.ctx, &events, client.MatchingFields{"reason": reason}))
		for _, event := range events.Items {
			message = event.Message
		}
		return message != ""
	})
	return message
}

func TestPoolIsKeptWholeWithTheLastGoodTemplateAcrossARestart(t *testing.T) {
	f := newFixture(t)
	f.addWorkload(`replicas: 2, publicPorts: [game], volumeClaimTemplates: [{metadata: {name: save}}], template: {metadata: {labels: {build: "1"}},
		spec: {containers: [{name: server, image: 'game:1', ports: [{name: game, containerPort: 1}], volumeMounts: [{name: save, mountPath: /s}]}]}}`)
	f.clock.Step(time.Hour)
	old := f.pods()
	f.patch(f.workload(), `spec: {publicPorts: null, volumeClaimTemplates: null, readiness: pod,
		template: {metadata: {labels: {build: "2"}}, spec: {containers: [{name: server, image: 'game:2'}]}}}`)
	f.startUnits()
	f.awaitEvent("RolloutStarted")
	f.clock.Step(8 * time.Second)
	f.converge()
	bad := f.running("game:2")[0]
	f.exit(bad, 3)
	f.converge()
	says := fmt.Sprintf("unit %s: exit code 3; see kubectl logs -n %s %[1]s", bad.Name, f.namespace)
	assert.Contains(t, meta.FindStatusCondition(f.workload().Status.Conditions, api.ConditionStalled).Message, says)
	assert.Contains(t, f.awaitEvent(api.ReasonStalled), says)
	assert.Empty(t, f.drains())

	f.replica = f.newReplica()
	f.exit(old[0], 0)
	f.startUnits()
	whole := f.running("game:1")
	require.Len(t, whole, 2)
	for _, pod := range whole {
		assert.Equal(t, old[0].Labels, pod.Labels)
		assert.Equal(t, old[0].Spec.Containers, pod.Spec.Containers)
		assert.Equal(t, old[0].Spec.Volumes, pod.Spec.Volumes)
		assert.Equal(t, []any{"game", true}, []any{pod.Annotations[api.PublicPortsAnnotation], api.Gated(&pod.Spec)})
		u := f.unit(pod.Name)
		assert.Equal(t, []string{"1", old[0].Labels[api.RevisionLabel]}, []string{u.Labels["build"], u.Spec.Revision})
	}
	assert.Nil(t, f.unit(bad.Name).DeletionTimestamp, "the failed pod is kept")

	f.patch(f.workload(), "spec: {rollout: {maxSurge: 2}}")
	f.deploy("game:3")
	f.converge()
	f.finishDrains() // of any further try at game:2
	f.startUnits()
	f.clock.Step(10 * time.Second)
	f.converge()
	assert.Len(t, f.finishDrains(), 2)
	assert.Len(t, f.running("game:3"), 2)
	f.awaitEvent("RolloutEnded")
}

func TestLimitHoldsForAllocations(t *testing.T) {
	f := newFixture(t)
	f.addWorkload("replicas: 3, rollout: {limit: 10%}, " + template)
	f.deploy("game:2")
	f.startUnits()
	f.startAgent(0)
	share := func(allocations int) (n int) {
		for i := range allocations {
			al := f.allocate(fmt.Sprint(allocations, "-", i))
			if f.unit(al.Status.Unit).Spec.Revision == f.workload().Status.Revision {
				n++
			}
			f.await("the Unit shows its match", func() bool { return f.unit(al.Status.Unit).Status.Allocation != nil })
			require.NoError(t, f.admin.Delete(f.ctx, al))
			f.awaitFree(al.Status.Unit)
		}
		return n
	}
	assert.Zero(t, share(6), "a template that is not proven gets none")
	f.clock.Step(10 * time.Second)
	f.converge()
	assert.Equal(t, 1, share(10))
}

func TestWaitingCallersStartUnits(t *testing.T) {
	f := newFixture(t)
	f.addWorkload("replicas: 0, onDemand: true, maxReplicas: 9, " + template)
	require.Empty(t, f.units())
	for name, wants := range map[string]string{"a": "", "b": "", "c": "key: world", "d": "selector: {matchLabels: {a: b}}"} {
		f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: " + name + "}, spec: {workload: arena, " + wants + "}")
	}
	f.converge()
	assert.Len(t, f.pods(), 2)
}

func TestPodWithAFailedUnitIsStoppedAndKept(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("startTimeout: 1m, " + template)
	f.converge()
	f.startPods()
	name := f.pods()[0].Name
	f.report(name, func(r *api.Report) { r.Ready, r.InSet = false, false })
	f.converge()
	f.clock.Step(time.Minute)
	f.converge()
	assert.Empty(t, f.finishDrains())
	assert.Equal(t, "it was not ready within 1m0s (startTimeout)", f.unit(name).Status.Message)
	var pod corev1.Pod
	require.NoError(t, f.admin.Get(f.ctx, f.key(name), &pod))
	assert.EqualValues(t, 1, *pod.Spec.ActiveDeadlineSeconds, "its kubelet ends it")
	assert.Len(t, f.pods(), 2)
}

func TestProbeKillIsAFailure(t *testing.T) {
	f := newFixture(t)
	f.addWorkload("replicas: 2, " + template)
	var runs []string
	for i, pod := range f.pods() {
		for reason, message := range map[string]string{
			"Unhealthy": []string{"Liveness probe failed: ", "Readiness probe failed: "}[i], "Killing": "Stopping container server",
		} {
			require.NoError(t, f.admin.Create(f.ctx, &corev1.Event{
				ObjectMeta: f.meta(pod.Name + "." + reason), Reason: reason, Message: message,
				InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: f.namespace, Name: pod.Name, UID: pod.UID, FieldPath: "spec.containers{server}"},
			}))
		}
		f.exit(pod, 0)
		f.sync()
		_, err := f.reconcile("unit", pod.Name)
		require.NoError(t, err)
		run := f.unit(pod.Name).Spec.LastRun
		runs = append(runs, string(run.Phase)+": "+run.Message)
	}
	assert.Equal(t, []string{"Failed: container server failed its liveness probe, and was killed (exit code 0)", "Stopped: exit code 0"}, runs)
}
