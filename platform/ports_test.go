package platform

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/record"
)

const publicTemplate = "publicPorts: [game], template: {spec: {containers: [{name: server, image: 'game:1', ports: [{name: game, containerPort: 7777}]}]}}"

// refusePorts puts a pod on a node whose agent has no public ports for it.
func (f *fixture) refusePorts(pod corev1.Pod, node string) {
	binding := &corev1.Binding{ObjectMeta: f.meta(pod.Name), Target: corev1.ObjectReference{Kind: "Node", Name: node}}
	require.NoError(f.t, f.admin.SubResource("binding").Create(f.ctx, &pod, binding))
	f.report(pod.Name, func(r *api.Report) {
		*r = api.Report{Node: node, PodUID: pod.UID, Reason: api.ReasonNotRunning, PortFault: "the range has no room"}
	})
}

// findNoPorts has that happen to the one pod that waits for a node, and lets the next pod start.
func (f *fixture) findNoPorts(node string) {
	pod := f.waitingPod()
	f.refusePorts(pod, node)
	f.converge()
	require.Equal(f.t, []string{pod.Name}, f.endPods())
	f.converge()
	f.clock.Step(10 * time.Second) // A request unit pauses between two pods.
	f.converge()
}

func (f *fixture) waitingPod() corev1.Pod {
	pods := f.pods()
	require.Len(f.t, pods, 1)
	require.Empty(f.t, pods[0].Spec.NodeName)
	return pods[0]
}

func TestUnitWithoutPortsGoesElsewhere(t *testing.T) {
	for name, replicas := range map[string]int{"pool": 1, "request": 0} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.addNode("n2")
			f.createWorkload(fmt.Sprintf("replicas: %d, %s", replicas, publicTemplate))
			if replicas == 0 {
				f.create("apiVersion: zaroz.dev/v1, kind: Unit, metadata: {name: world}, spec: {workload: arena}")
			}
			f.converge()
			f.findNoPorts("n2")
			require.Equal(t, "n2", f.waitingPod().Annotations[api.AvoidedNodesAnnotation])
			f.findNoPorts("n1")
			pod := f.waitingPod()
			require.Len(t, pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields, 2)

			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/2 nodes are available."}}
			require.NoError(t, f.admin.Status().Update(f.ctx, &pod))
			f.converge()
			require.Contains(t, f.View.Unit(f.unit(pod.Name)).SchedulerMessage(), "n1,n2. On n1, the range has no room.")
			require.Nil(t, f.workload().Status.BackOff, "a full node is no crash")

			f.clock.Step(time.Minute)
			f.converge()
			require.Empty(t, f.waitingPod().Annotations[api.AvoidedNodesAnnotation], "the nodes are tried again")
		})
	}
}

func TestPinnedUnitWaitsForItsPorts(t *testing.T) {
	f := newFixture(t)
	f.createWorkload(strings.Replace(publicTemplate, "{spec: {", "{spec: {nodeName: n1, ", 1))
	f.converge()
	pod := f.pods()[0]
	f.report(pod.Name, func(r *api.Report) {
		*r = api.Report{Node: "n1", PodUID: pod.UID, Reason: api.ReasonNotRunning, PortFault: "they can never fit"}
	})
	f.converge()
	require.Empty(t, f.drains())
	ready := meta.FindStatusCondition(f.workload().Status.Conditions, api.ConditionReady)
	require.Equal(t, "NoPublicPort", ready.Reason)
	require.Contains(t, ready.Message, "they can never fit")
}

func TestAllocationFollowsItsUnitsEndpoints(t *testing.T) {
	f := newAPIFixture(newFixture(t))
	f.addUnits("n1", "a")
	agent, token := f.startAgent(0), f.bind("zaroz-matchmaker")
	f.allocate("m1")
	for _, e := range []api.PublicEndpoint{{Name: "game", Protocol: "UDP", Host: "203.0.113.7", Port: 20000}, {Name: "game", Protocol: "UDP", Host: "play.example.com", Port: 20001}} {
		f.report("a", func(r *api.Report) { r.PublicEndpoints = []api.PublicEndpoint{e} })
		agent.change("a", func(r *record.Record) {
			port := lb.Port{Name: e.Name, Protocol: lb.UDP, Number: 7777}
			agent.host, r.Pod.PublicPorts, r.Public = e.Host, []lb.Port{port}, []record.PublicPort{{Port: port, NodePort: uint16(e.Port)}}
		})
		f.await("the Allocation has it", func() bool { return slices.Equal([]api.PublicEndpoint{e}, f.allocations()[0].Status.PublicEndpoints) })
		for _, path := range []string{"/allocations/m1", "/units/a"} {
			require.Contains(t, f.send("Bearer "+token, "GET", f.namespace+path, "").Body.String(), fmt.Sprintf(`"host":%q,"port":%d`, e.Host, e.Port), path)
		}
	}
}

func TestPassthroughRollsThePoolAndLeavesTheService(t *testing.T) {
	f := newFixture(t)
	f.addWorkload(publicTemplate)
	f.create(gameService)
	mapped := f.pods()[0]
	f.patch(f.workload(), "spec: {portPolicy: mapped}")
	f.converge()
	require.Len(t, f.pods(), 1, "naming the default rolls nothing")

	f.patch(f.workload(), "spec: {portPolicy: passthrough}")
	f.startUnits()
	f.clock.Step(10 * time.Second)
	f.converge()
	require.Len(t, f.pods(), 2)
	require.Equal(t, map[string]api.DrainReason{mapped.Name: api.DrainReplace}, f.drains())
	require.Equal(t, map[string]string{mapped.Name: "ready"}, f.endpoints())
	f.await("the Service has an Event", func() bool {
		var events corev1.EventList
		require.NoError(t, f.admin.List(f.ctx, &events, client.MatchingFields{"reason": "PassthroughPort", "involvedObject.name": "game"}))
		return len(events.Items) > 0
	})
}

func TestWorkloadsPortsAreCheckedWhenItIsApplied(t *testing.T) {
	f := newFixture(t)
	for _, object := range testenv.Template(t, "controller/policies.yaml") {
		if object.GetKind() == "ValidatingAdmissionPolicyBinding" {
			// The server may apply a deleted policy for a while, and other tests must not meet it.
			require.NoError(t, unstructured.SetNestedField(object.Object, f.namespace, "spec", "matchResources", "namespaceSelector", "matchLabels", corev1.LabelMetadataName))
		}
		if object.GetName() == "zaroz-workload-template" {
			require.NoError(t, testenv.Client(t).Create(f.ctx, object))
			t.Cleanup(func() { assert.NoError(t, testenv.Client(t).Delete(context.Background(), object)) })
		}
	}
	apply := func(spec string) error {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: zaroz.dev/v1, kind: Workload, metadata: {name: w}, spec: {"+spec+"}}"), object))
		return f.admin.Create(f.ctx, object, client.DryRunAll)
	}
	f.await("the policy is in force", func() bool { return apply("publicPorts: [none], "+template) != nil })

	spec := func(fields, pod, container string) string {
		return fields + `, template: {spec: {` + pod + ` containers: [{name: server, image: game, ` + container + ` ports: [{name: web, containerPort: 80},
			{name: game, containerPort: 7777, protocol: UDP}, {name: admin, containerPort: 7777},
			{name: own, containerPort: 81, hostPort: 81}, {name: other, containerPort: 82, hostPort: 8082},
			{name: local, containerPort: 83, hostPort: 8083, hostIP: 127.0.0.1}]}]}}`
	}
	const (
		passthrough = "portPolicy: passthrough, publicPorts: [web, game, own]"
		proxy       = "initContainers: [{name: proxy, image: proxy, ports: [{name: tls, containerPort: 443, hostPort: 8443}], "
		probed      = "a probe connects to the passthrough port web"
	)
	for _, c := range []struct{ spec, refusal string }{
		{spec(passthrough, "", ""), ""},
		{spec(passthrough, "", "readinessProbe: {httpGet: {port: web}},"), probed},
		{spec(passthrough, "", "livenessProbe: {tcpSocket: {port: 80}},"), probed},
		{spec(passthrough, "", "startupProbe: {grpc: {port: 80}},"), probed},
		{spec(passthrough, proxy+"restartPolicy: Always, readinessProbe: {tcpSocket: {port: 80}}}],", ""), probed},
		{spec(passthrough, "", "readinessProbe: {tcpSocket: {port: game}},"), "the passthrough port game"},
		{spec(passthrough, "", "readinessProbe: {tcpSocket: {port: 7777}}, livenessProbe: {exec: {command: [ok]}}, startupProbe: {tcpSocket: {port: own}},"), ""},
		{spec(passthrough, "hostNetwork: true,", "readinessProbe: {httpGet: {port: web}},"), ""},
		{spec("publicPorts: [web, other]", "", "readinessProbe: {httpGet: {port: web}},"), ""},
		{spec("portPolicy: passthrough, publicPorts: [other]", "", ""), "the hostPort of the passthrough port other differs"},
		{spec("portPolicy: passthrough, publicPorts: [local, tls]", proxy+"restartPolicy: Always}],", ""), ""},
		{spec("portPolicy: passthrough, publicPorts: [local]", "", "readinessProbe: {tcpSocket: {port: 83}},"), "the passthrough port local"},
		{spec("portPolicy: passthrough, publicPorts: [tls]", proxy+"restartPolicy: Always}],", "readinessProbe: {tcpSocket: {port: 443}},"), "connects to the passthrough port tls"},
		{spec("portPolicy: passthrough", "", ""), "spec.publicPorts names none"},
		{spec("portPolicy: Dynamic, publicPorts: [web]", "", ""), `supported values: "mapped", "passthrough"`},
		{"template: {metadata: {annotations: {zaroz.dev/port-policy: passthrough}}, spec: {containers: [{name: a, image: a}]}}", "set spec.portPolicy"},
		{spec("publicPorts: [game, tls]", proxy+"restartPolicy: Always}],", ""), ""},
		{spec("publicPorts: [tls]", proxy+"}],", ""), "no container port in the template is named tls"},
	} {
		if err := apply(c.spec); c.refusal == "" {
			assert.NoError(t, err, c.spec)
		} else {
			assert.ErrorContains(t, err, c.refusal, c.spec)
		}
	}
}

func TestPatternThatNeverFitsIsTriedSlowly(t *testing.T) {
	const replicas = 8
	f := newFixture(t)
	f.createWorkload(fmt.Sprintf("replicas: %d, %s", replicas, publicTemplate))
	f.converge()
	for _, pod := range f.pods() {
		f.refusePorts(pod, "n1")
	}
	f.converge()
	require.Len(t, f.endPods(), replicas)
	f.converge()
	require.Empty(t, f.pods(), "the pool pauses")
	require.Contains(t, meta.FindStatusCondition(f.workload().Status.Conditions, api.ConditionReady).Message, "the range has no room")
	require.Nil(t, f.workload().Status.BackOff)
}

func TestOnePodAtATimeTriesANodeThatHadNoPorts(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("replicas: 1, " + publicTemplate)
	f.converge()
	f.findNoPorts("n1")
	f.patch(f.workload(), "spec: {replicas: 5}")
	avoidingAfter := func(wait time.Duration) int {
		f.clock.Step(wait)
		f.converge()
		return len(slices.DeleteFunc(f.pods(), func(p corev1.Pod) bool { return p.Annotations[api.AvoidedNodesAnnotation] == "" }))
	}
	require.Equal(t, 5, avoidingAfter(0))
	require.Equal(t, 4, avoidingAfter(51*time.Second))
	require.Equal(t, 4, avoidingAfter(9*time.Second))
	require.Equal(t, 3, avoidingAfter(time.Second))
	require.Zero(t, avoidingAfter(20*time.Second), "none of those has failed")
}
