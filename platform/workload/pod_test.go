package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"zaroz.dev/zaroz/api"
)

func podOf(t *testing.T, origin api.Origin, spec string) *corev1.Pod {
	w := &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "arena"}}
	require.NoError(t, yaml.Unmarshal([]byte(spec), &w.Spec))
	require.NoError(t, w.Spec.Check())
	before := w.DeepCopy()
	pod := podFor(w, &api.Unit{
		ObjectMeta: metav1.ObjectMeta{Name: "world", Labels: map[string]string{"role": "database"}},
		Spec:       api.UnitSpec{Origin: origin},
	}, false)
	require.Equal(t, before, w, "the Workload is the store's")
	return pod
}

func TestPastedTemplateGivesTheSamePod(t *testing.T) {
	plain := podOf(t, api.OriginPool, "template: {spec: {containers: [{name: server}]}}")
	pasted := podOf(t, api.OriginPool, `
template:
  spec:
    readinessGates: [{conditionType: zaroz.dev/ready}]
    containers:
    - name: server
      env: [{name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]
      volumeMounts: [{name: zaroz, mountPath: /zaroz, subPathExpr: $(POD_UID)/zaroz}]
    volumes: [{name: zaroz, hostPath: {path: /run/zaroz/units, type: Directory}}]`)
	assert.Equal(t, plain.Spec, pasted.Spec)
	assert.Len(t, plain.Spec.ReadinessGates, 1)
	assert.NotContains(t, plain.Labels, "role")
}

func TestWhichContainerIsTheUnit(t *testing.T) {
	const containers = "spec: {containers: [{name: proxy}, {name: steer, volumeMounts: [{name: zaroz, mountPath: /z}]}, {name: server}]}"
	pod := podOf(t, api.OriginPool, "template: {"+containers+"}")
	assert.Equal(t, "steer", pod.Annotations[api.ContainerAnnotation])
	assert.Empty(t, pod.Spec.Containers[0].VolumeMounts)

	pod = podOf(t, api.OriginPool, "template: {metadata: {annotations: {zaroz.dev/container: server}}, "+containers+"}")
	for i, path := range map[int]string{1: "/z", 2: "/zaroz"} {
		assert.Equal(t, []corev1.VolumeMount{{Name: "zaroz", MountPath: path, SubPathExpr: "$(POD_UID)/zaroz"}}, pod.Spec.Containers[i].VolumeMounts)
	}
}

func TestOnlyRequestUnitsGetClaims(t *testing.T) {
	const spec = "{volumeClaimTemplates: [{metadata: {name: save}}], template: {spec: {containers: [{name: server}]}}}"
	assert.Equal(t, "save-world", podOf(t, api.OriginRequest, spec).Spec.Volumes[0].PersistentVolumeClaim.ClaimName)
	assert.NotNil(t, podOf(t, api.OriginPool, spec).Spec.Volumes[0].EmptyDir)
}

func TestPodsOutlastASilentNodeForTheDrainTimeout(t *testing.T) {
	pod := podOf(t, api.OriginPool, `{drainTimeout: 2h, template: {spec: {containers: [{name: server}],
  tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]}}}`)
	seconds := map[string]int64{}
	for _, toleration := range pod.Spec.Tolerations {
		seconds[toleration.Key] += *toleration.TolerationSeconds
	}
	assert.Equal(t, map[string]int64{corev1.TaintNodeNotReady: 5, corev1.TaintNodeUnreachable: 7200}, seconds)
}

func TestTheContainerWithThePublicPortsIsTheUnit(t *testing.T) {
	pod := podOf(t, api.OriginPool, `{publicPorts: [game], template: {spec: {containers: [{name: logs, restartPolicy: Always},
  {name: server, ports: [{name: game}], restartPolicy: Never, restartPolicyRules: [{action: Restart}]}]}}}`)
	assert.Equal(t, "server", pod.Annotations[api.ContainerAnnotation])
	for _, c := range pod.Spec.Containers {
		assert.True(t, api.MountsUnits(&pod.Spec, c), c.Name)
		assert.Equal(t, c.Name == "logs", api.MayRestart(c), c.Name)
	}
}

func TestASidecarsPublicPortDoesNotPickTheUnit(t *testing.T) {
	for ports, want := range map[string]string{"[game, tls]": "server", "[tls]": "logs"} {
		pod := podOf(t, api.OriginPool, `{publicPorts: `+ports+`, template: {spec: {containers: [{name: logs}, {name: server, ports: [{name: game}]}],
  initContainers: [{name: proxy, restartPolicy: Always, ports: [{name: tls}]}]}}}`)
		assert.Equal(t, want, pod.Annotations[api.ContainerAnnotation], ports)
	}
}

func TestPodsOutlastASilentNodeForEverUnderNever(t *testing.T) {
	pod := podOf(t, api.OriginPool, "{drainTimeout: never, template: {spec: {containers: [{name: server}]}}}")
	require.Len(t, pod.Spec.Tolerations, 2)
	assert.Nil(t, pod.Spec.Tolerations[0].TolerationSeconds)
}

func TestPastedVolumeIsFoundHoweverItsPathIsSpelled(t *testing.T) {
	for _, path := range []string{"/run/zaroz/units", "/run/zaroz/units/", "/run//zaroz/units"} {
		pod := podOf(t, api.OriginPool, `{template: {spec: {containers: [{name: server, volumeMounts: [{name: mine, mountPath: /zaroz}]}],
  volumes: [{name: mine, hostPath: {path: `+path+`}}]}}}`)
		assert.Len(t, pod.Spec.Volumes, 1, path)
		assert.Equal(t, []corev1.VolumeMount{{Name: "mine", MountPath: "/zaroz", SubPathExpr: "$(POD_UID)/zaroz"}}, pod.Spec.Containers[0].VolumeMounts, path)
	}
}

func TestTemplateWithTheCSIVolumeKeepsIt(t *testing.T) {
	pod := podOf(t, api.OriginPool, `{template: {spec: {containers: [{name: server}], volumes: [{name: mine, csi: {driver: zaroz.dev}}]}}}`)
	assert.Len(t, pod.Spec.Volumes, 1)
	assert.Equal(t, []api.UnitMount{{VolumeMount: corev1.VolumeMount{Name: "mine", MountPath: "/zaroz"}, Container: "server", CSI: true}}, api.UnitMounts(&pod.Spec))
}

func TestActivityBeatsTheTemplatesAnnotation(t *testing.T) {
	const plain, annotated = "{spec: {containers: [{name: server}]}}", "{metadata: {annotations: {zaroz.dev/activity: traffic}}, spec: {containers: [{name: server}]}}"
	for spec, want := range map[string]string{
		"template: " + plain:                       "",
		"activity: traffic, template: " + plain:    "traffic",
		"template: " + annotated:                   "traffic",
		"activity: signal, template: " + annotated: "signal",
	} {
		assert.Equal(t, want, podOf(t, api.OriginPool, "{"+spec+"}").Annotations[api.ActivityAnnotation], spec)
	}
}

func TestSchedulingAddsToTheTemplatesOwnWishes(t *testing.T) {
	spec := func(fields, pod string) corev1.PodSpec {
		return podOf(t, api.OriginPool, "{"+fields+", template: {spec: {containers: [{name: server}], "+pod+"}}}").Spec
	}
	plain := spec("replicas: 1", "")
	assert.Nil(t, plain.Affinity)
	assert.Empty(t, plain.TopologySpreadConstraints)

	packed := spec("scheduling: packed", "affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}")
	assert.Len(t, packed.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution, 2)
	assert.Nil(t, packed.TopologySpreadConstraints[0].LabelSelector)

	spread := spec("scheduling: spread", "").TopologySpreadConstraints[0]
	assert.Equal(t, []any{"arena", corev1.ScheduleAnyway}, []any{spread.LabelSelector.MatchLabels[api.WorkloadLabel], spread.WhenUnsatisfiable})
	own := spec("scheduling: spread", "topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, maxSkew: 3}]")
	assert.Len(t, own.TopologySpreadConstraints, 1)
}
