package status

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
)

const healthy = `
Namespace: {metadata: {name: games}}
SystemNamespace: zaroz-system
Nodes: {items: [{metadata: {name: n1}, status: {conditions: [{type: Ready, status: "True"}]}}]}
SystemPods:
  items:
  - {metadata: {name: agent-1, labels: {app.kubernetes.io/name: zaroz-agent}}, spec: {nodeName: n1}, status: {conditions: [{type: Ready, status: "True"}]}}
  - {metadata: {labels: {app.kubernetes.io/name: zaroz-controller}}, status: {conditions: [{type: Ready, status: "True"}]}}
Pods:
  items:
  - metadata: {name: arena-1, uid: pod-1, labels: {zaroz.dev/workload: arena, app: arena}}
    spec:
      nodeName: n1
      containers: [{name: server, ports: [{name: game, containerPort: 7777, protocol: UDP}], volumeMounts: [{name: z}]}]
      volumes: [{name: z, hostPath: {path: /run/zaroz/units}}]
  - metadata: {name: database}
Units:
  items:
  - metadata: {name: arena-1}
    spec: {origin: pod, workload: arena, userData: secret}
    status: {node: n1, podUID: pod-1, ready: true, accepting: true, inSet: true}
Services:
  items:
  - metadata: {name: arena, labels: {zaroz.dev/workload: arena}}
    spec: {type: NodePort, clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{port: 7000, nodePort: 30777, protocol: UDP, targetPort: game}]}
`

// scene is one healthy unit behind a Service, with its parts at hand.
type scene struct {
	*Facts
	pod     *corev1.Pod
	unit    *api.Unit
	service *corev1.Service
}

func newScene(t testing.TB) scene {
	f := new(Facts)
	require.NoError(t, yaml.UnmarshalStrict([]byte(healthy), f))
	return scene{f, &f.Pods.Items[0], &f.Units.Items[0], &f.Services.Items[0]}
}

func (s scene) leave(reason api.Reason) { s.unit.Status.InSet, s.unit.Status.Reason = false, reason }

// onlyTemplate leaves a Deployment that has made no pod.
func (s scene) onlyTemplate() {
	s.Deployments.Items = []appsv1.Deployment{{
		ObjectMeta: metav1.ObjectMeta{Name: "servers"},
		Spec:       appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{ObjectMeta: s.pod.ObjectMeta, Spec: s.pod.Spec}},
	}}
	s.Pods.Items, s.Units.Items = nil, nil
}

func (s scene) enforce(level string) {
	s.Namespace.Labels = map[string]string{"pod-security.kubernetes.io/enforce": level}
}

// expect checks the codes of all findings, with problems marked by "!", and a part of the printed answer.
func (s scene) expect(t *testing.T, question, wantCodes, text string) {
	report, err := s.Explain(question)
	require.NoError(t, err)
	var codes []string
	for _, f := range report.Findings {
		codes = append(codes, map[Severity]string{Problem: "!"}[f.Severity]+f.Code)
		assert.True(t, f.Severity == Note || f.Remedy != "", "%s has a remedy", f.Code)
	}
	assert.Equal(t, wantCodes, strings.Join(codes, " "), report.String())
	assert.Contains(t, report.String(), text)
	encoded, err := json.Marshal(report)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), "secret")
}

func TestFindings(t *testing.T) {
	for _, test := range []struct {
		name, question string
		slip           func(scene)
		codes, text    string
	}{
		{"healthy", "arena-1", func(scene) {}, "", "is getting new players"},
		{"no volume", "arena-1", func(s scene) { s.pod.Spec.Volumes, s.Units.Items = nil, nil }, "!NoVolume", "subPathExpr: $(POD_UID)/zaroz"},
		{"a volume that nobody mounts", "arena-1", func(s scene) { s.pod.Spec.Containers[0].VolumeMounts, s.Units.Items = nil, nil }, "!NoVolume", "is not getting"},
		{"no label", "arena-1", func(s scene) { s.pod.Labels = nil }, "!NoLabel", "no Service leads to it"},
		{"no label, asked by the Service", "arena", func(s scene) { s.pod.Labels, s.unit.Spec.Workload = nil, "" }, "!NoUnits !NoLabel", "unit/arena-1"},
		{"no label, but public ports", "arena-1", func(s scene) {
			s.pod.Labels, s.unit.Status.PublicEndpoints = nil, []api.PublicEndpoint{{Host: "2001:db8::1", Port: 20001, Protocol: "UDP"}}
		}, "NoLabel", "[2001:db8::1]:20001/UDP"},
		{"no label in a template", "servers", func(s scene) { s.pod.Labels = nil; s.onlyTemplate() }, "!NoLabel", "deployment/servers"},
		{"no Service", "arena", func(s scene) { s.Services.Items = nil }, "!NoService", "zaroz.dev/workload: arena and no selector"},
		{"no Service, but public ports", "arena", func(s scene) {
			s.Services.Items, s.pod.Annotations = nil, map[string]string{api.PublicPortsAnnotation: "game"}
		}, "NoService", "public endpoints"},
		{"a headless Service", "arena", func(s scene) { s.service.Spec.ClusterIP = "None" }, "!NoService", "1 free, 0 allocated, and no Service."},
		{"a Service with no label", "arena", func(s scene) { s.service.Labels = nil }, "!ServiceNoLabel !NoService", "label service/arena zaroz.dev/workload=arena"},
		{"a Service with a mistyped label", "arena-1", func(s scene) { s.service.Labels[api.WorkloadLabel] = "arnea" }, "!NoService", "did you mean arena?"},
		{"a Service with a selector", "arena", func(s scene) {
			s.service.Labels, s.service.Spec.Selector = nil, map[string]string{"app": "arena"}
		}, "!ServiceHasSelector !NoService", "remove spec.selector"},
		{"a wrong port name", "arena-1", func(s scene) { s.service.Spec.Ports[0].TargetPort = intstr.FromString("gmae") }, "!WrongPortName", "targetPort: game?"},
		{"a wrong protocol", "arena", func(s scene) { s.service.Spec.Ports[0].Protocol = "TCP" }, "!WrongPortName !PlayersRefused", "port game is UDP"},
		{"a misspelt annotation", "arena", func(s scene) {
			s.service.Annotations = map[string]string{"zaroz.dev/balancing": "cluster"}
		}, "!BadAnnotation", "mean zaroz.dev/balance?"},
		{"a port by number", "arena", func(s scene) { s.service.Spec.Ports[0].TargetPort = intstr.FromInt32(1) }, "", "1 of 1"},
		{"a Service on a passthrough port", "arena-1", func(s scene) {
			s.pod.Annotations = map[string]string{api.PublicPortsAnnotation: "game", api.PortPolicyAnnotation: "passthrough"}
		}, "!PassthroughPort", "is not getting new players"},
		{"no room for its ports", "arena-1", func(s scene) {
			s.leave(api.ReasonNotRunning)
			s.unit.Status.PortFault = "the range has no room"
		}, "!NoPublicPort", "on node n1: the range has no room"},
		{"never ready", "arena-1", func(s scene) { s.leave(api.ReasonWaitingForReady) }, "!WaitingForReady", "echo > /zaroz/signals/ready"},
		{"never ready in a sandbox", "arena-1", func(s scene) {
			s.leave(api.ReasonWaitingForReady)
			s.pod.Spec.RuntimeClassName = new("isolated")
		}, "!WaitingForReady", "RuntimeClass isolated, and signals may not get out of a sandbox"},
		{"a failing probe", "arena-1", func(s scene) { s.leave(api.ReasonPodNotReady) }, "!PodNotReady", "A probe fails"},
		{"full", "arena-1", func(s scene) { s.leave(api.ReasonNotAccepting) }, "NotAccepting", "keeps its players"},
		{"all full", "arena", func(s scene) { s.leave(api.ReasonNotAccepting) }, "!PlayersRefused NotAccepting", "add units"},
		{"draining", "arena-1", func(s scene) { s.leave(api.ReasonDraining); s.unit.Status.DrainReason = api.DrainScaleDown }, "Draining", "(scale_down)"},
		{"busy by traffic", "arena-1", func(s scene) {
			s.leave(api.ReasonDraining)
			status := &s.unit.Status
			status.DrainReason, status.Activity, status.ActivitySource, status.Players = api.DrainReplace, api.Busy, api.ActivityByTraffic, new(int32(2))
		}, "Draining", "waits for its players to leave"},
		{"traffic that cannot be seen", "arena-1", func(s scene) { s.unit.Status.ActivitySource = api.ActivityByTraffic }, "PlayersUnseen", "- (traffic)"},
		{"crashing", "arena-1", func(s scene) {
			s.leave(api.ReasonNotRunning)
			s.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
				Name:                 "server",
				State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
				LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}},
			}}
		}, "!NotRunning", "code 137 (OOMKilled)"},
		{"no node", "arena-1", func(s scene) { s.pod.Spec.NodeName, s.Units.Items = "", nil }, "!NotScheduled", "Add nodes"},
		{"the report of an earlier pod", "arena-1", func(s scene) { s.pod.UID = "pod-2" }, "!NoReport", "is not getting"},
		{"hostPath forbidden", "arena", func(s scene) { s.onlyTemplate(); s.enforce("baseline") }, "!HostPathForbidden", "enforce=privileged"},
		{"hostPath forbidden to a Workload", "arena", func(s scene) {
			s.Pods.Items, s.Units.Items, s.Workloads.Items = nil, nil, []api.Workload{{ObjectMeta: metav1.ObjectMeta{Name: "arena"}}}
			s.enforce("restricted")
		}, "!HostPathForbidden", "level restricted"},
		{"a Workload that gets the CSI volume", "arena", func(s scene) {
			s.Pods.Items, s.Units.Items, s.Workloads.Items = nil, nil, []api.Workload{{ObjectMeta: metav1.ObjectMeta{Name: "arena"}}}
			s.enforce("restricted")
			s.Namespace.Labels[api.UnitsLabel] = "allowed"
		}, "", "arena"},
		{"a CSI pod that is refused for something else", "servers", func(s scene) {
			s.pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: api.CSIDriver}}
			s.onlyTemplate()
			s.enforce("restricted")
			s.Warnings.Items = []corev1.Event{{Reason: "FailedCreate", Message: "runAsNonRoot != true", InvolvedObject: corev1.ObjectReference{Kind: "ReplicaSet", Name: "servers-5d8f"}}}
		}, "!PodsRefused", "runAsNonRoot"},
		{"the CSI volume is refused", "arena-1", func(s scene) {
			s.Units.Items = nil
			s.Warnings.Items = []corev1.Event{{Reason: api.VolumeRefusedEvent, Message: "label it", InvolvedObject: corev1.ObjectReference{UID: s.pod.UID}}}
		}, "!VolumeRefused", "label it"},
		{"pods refused by something else", "servers", func(s scene) {
			s.onlyTemplate()
			s.enforce("privileged")
			s.Warnings.Items = []corev1.Event{{Reason: "FailedCreate", Message: "exceeded\nquota", InvolvedObject: corev1.ObjectReference{Kind: "ReplicaSet", Name: "servers-5d8f"}}}
		}, "!PodsRefused", "exceeded quota."},
		{"a Workload that the controller has not seen", "arena", func(s scene) {
			s.Workloads.Items = []api.Workload{{ObjectMeta: metav1.ObjectMeta{Name: "arena", Generation: 1}}}
		}, "!NotObserved", "controller's log"},
		{"a pool that is short and capped", "arena", func(s scene) {
			s.Workloads.Items = []api.Workload{{ObjectMeta: metav1.ObjectMeta{Name: "arena"}, Status: api.WorkloadStatus{Conditions: []metav1.Condition{
				{Type: api.ConditionAvailable, Status: "False", Message: "units end soon"}, {Type: api.ConditionHeadroom, Status: "False"},
			}}}}
		}, "!PoolShort !AtMaxReplicas", "units end soon"},
		{"the unit's own cause first", "arena-1", func(s scene) { s.Services.Items = nil; s.leave(api.ReasonWaitingForReady) }, "!WaitingForReady !NoService", ""},
		{"no agent", "arena-1", func(s scene) { s.SystemPods.Items, s.Units.Items = s.SystemPods.Items[1:], nil }, "!NoAgent", "no agent on node n1"},
		{"an agent that is down cuts nobody", "arena-1", func(s scene) { s.SystemPods.Items[0].Status.Conditions = nil }, "!AgentDown", "is getting new players"},
		{"no controller", "", func(s scene) { s.SystemPods.Items = s.SystemPods.Items[:1] }, "!NoController", "describe deployment"},
		{"a silent node", "arena-1", func(s scene) { s.Nodes.Items[0].Status.Conditions = nil }, "!NodeSilent", "is not getting"},
		{"a cordoned node", "arena", func(s scene) { s.Nodes.Items[0].Spec.Unschedulable = true }, "NodeCordoned", "allocated last"},
		{"what may not be read is not blamed", "arena-1", func(s scene) {
			s.Nodes.Items, s.SystemPods.Items, s.Unread = nil, nil, []string{unreadNodes, unreadSystem}
		}, "Unread", "is getting new players"},
		{"stopped", "arena-1", func(s scene) { s.Pods.Items, s.unit.Spec.Origin, s.unit.Spec.Stopped = nil, api.OriginRequest, true }, "Stopped", `"stopped": false`},
		{"an allocation that waits", "arena", func(s scene) {
			s.Allocations.Items = []api.Allocation{{Spec: api.AllocationSpec{Workload: "arena", ID: "a\x1b[2J\tb"}}}
		}, "!AllocationPending", `"a\x1b[2J\tb"`},
		{"the namespace shows only problems", "", func(s scene) { s.leave(api.ReasonNotAccepting) }, "!PlayersRefused", "arena"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScene(t)
			test.slip(s)
			s.expect(t, test.question, test.codes, test.text)
		})
	}
}

func TestNames(t *testing.T) {
	s := newScene(t)
	for question, want := range map[string]string{
		"":                       "namespace games",
		" arena\r":               "workload arena", //nolint:gocritic // as a script saved on Windows passes it
		"Workloads/arena":        "workload arena",
		"unit.zaroz.dev/arena-1": "unit arena-1",
		"pod/arena-1":            "unit arena-1",
		"database":               "unit database",
		"arnea":                  `no workload, unit or match "arnea" in namespace games: did you mean arena?`,
		"lobby":                  `no workload, unit or match "lobby" in namespace games: zaroz status with no name lists its workloads`,
		"unit/arena":             `no unit "arena" in namespace games: did you mean arena-1?`,
		"workload/arena-1":       `no workload "arena-1" in namespace games: did you mean arena?`,
		"uint/arena":             `unknown kind "uint": did you mean unit? (one of: workload, unit, pod, allocation)`,
	} {
		if report, err := s.Explain(question); err != nil {
			assert.EqualError(t, err, want)
		} else {
			assert.Equal(t, want, string(report.Kind)+" "+report.Name)
		}
	}
}

func TestOneCauseIsToldOnce(t *testing.T) {
	s := newScene(t)
	s.unit.Status.Allocation = &api.Answer{ID: "match-17", State: api.Accepted}
	s.unit.Spec.Allocation = &api.Offer{}
	for _, name := range []string{"b", "c", "d", "e"} {
		pod, unit := s.pod.DeepCopy(), s.unit.DeepCopy()
		pod.Name, unit.Name, unit.Status.InSet, unit.Status.Reason, unit.Status.Allocation = name, name, false, api.ReasonNotAccepting, nil
		s.Pods.Items, s.Units.Items = append(s.Pods.Items, *pod), append(s.Units.Items, *unit)
	}
	report, err := s.Explain("arena")
	require.NoError(t, err)
	assert.Equal(t, `Workload arena: 1 of 5 units getting new players from a Service, 0 free, 1 allocated.

UNIT      NODE   STATE          FREE    ACTIVITY   ALLOCATION   PUBLIC   PLAYERS
arena-1   n1     InSet          false   -          match-17     -        -
b         n1     NotAccepting   false   -          -            -        -
c         n1     NotAccepting   false   -          -            -        -
d         n1     NotAccepting   false   -          -            -        -
e         n1     NotAccepting   false   -          -            -        -

SERVICE   TYPE       ADDRESSES   PORTS                  UNITS
arena     NodePort   10.0.0.1    7000:30777/UDP->game   1

NOTE NotAccepting: unit/b, unit/c, unit/d and 1 more
  Its program said accepting=false: it keeps its players, and gets no new ones.
  -> Once it has room, have it run: echo true > /zaroz/signals/accepting
`, report.String())
}

func TestFindingsOfOneCauseAreMerged(t *testing.T) {
	var r Report
	r.add("unit/a", noLabel().noteIf(true))
	r.add("unit/b", noLabel(), nil, noLabel())
	r.add("unit/c", noLabel().noteIf(true))
	r.add("unit/d", noLabel())
	r.mergeFindings()
	require.Len(t, r.Findings, 2)
	assert.Equal(t, []any{Problem, []string{"unit/b", "unit/d"}}, []any{r.Findings[0].Severity, r.Findings[0].Objects})
	assert.Equal(t, []any{Note, []string{"unit/a", "unit/c"}}, []any{r.Findings[1].Severity, r.Findings[1].Objects})
}
