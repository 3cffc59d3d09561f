package record

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

var csiVolume = corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: api.CSIDriver}}

// withPorts gives a unitPod so many ports, and returns their names.
func withPorts(p *corev1.Pod, n int) (names []string) {
	p.Spec.Containers[0].Ports, p.Spec.Containers[1].Ports = nil, nil
	for i := range n {
		names = append(names, fmt.Sprint("p", i))
		p.Spec.Containers[i%2].Ports = append(p.Spec.Containers[i%2].Ports, corev1.ContainerPort{Name: names[i], Protocol: "UDP", ContainerPort: int32(1000 + i)})
	}
	return names
}

func TestBothVolumesGiveTheSameUnit(t *testing.T) {
	p := unitPod(map[string]string{api.PublicPortsAnnotation: "game", api.UserDataAnnotation: "1"})
	want := ParsePod(p, "").Update(Pod{})
	want.CSI, p.Spec.Volumes[0].VolumeSource = true, csiVolume
	assert.Equal(t, want, ParsePod(p, "").Update(Pod{}))

	p.Spec.Volumes[0].CSI = &corev1.CSIVolumeSource{Driver: "secrets.example.com"}
	assert.False(t, ParsePod(p, "").IsUnit)
}

func TestSpecsThatOnlyAHostPathPodMayHave(t *testing.T) {
	for want, change := range map[string]func(*corev1.Pod){
		"declares 33 ports":                   func(p *corev1.Pod) { withPorts(p, maxPorts+1) },
		"has 33 containers":                   func(p *corev1.Pod) { p.Spec.InitContainers = make([]corev1.Container, maxContainers-1) },
		"server mounts the CSI volume with a": func(p *corev1.Pod) { p.Spec.Containers[1].VolumeMounts[0].SubPathExpr = "$(POD_UID)/zaroz" },
		"a subPath":                           func(p *corev1.Pod) { p.Spec.Containers[1].VolumeMounts[0].SubPath = "signals" },
		"has 2 volumes": func(p *corev1.Pod) {
			p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "y", VolumeSource: csiVolume})
		},
	} {
		p := unitPod(nil)
		change(p)
		assert.Empty(t, ParsePod(p, "").Refusal, want)
		p.Spec.Volumes[0].VolumeSource, p.Status.Phase = csiVolume, corev1.PodFailed
		info := ParsePod(p, "")
		assert.Contains(t, info.Refusal, want)
		assert.True(t, info.Ended, "or it would be kept for ever")
		assert.Empty(t, info.Ports, want)
	}
}

func TestEditsOverALimitAreIgnored(t *testing.T) {
	p := unitPod(map[string]string{})
	p.Spec.Volumes[0].VolumeSource, p.Labels = csiVolume, map[string]string{api.WorkloadLabel: "arena"}
	names := withPorts(p, maxPorts)
	p.Annotations[api.PublicPortsAnnotation] = strings.Join(names[:api.MaxPublicPorts], ",")
	before := ParsePod(p, "").Update(Pod{})
	require.Len(t, before.PublicPorts, api.MaxPublicPorts)

	p = p.DeepCopy()
	p.Annotations[api.PublicPortsAnnotation] = strings.Join(names[:api.MaxPublicPorts+1], ",")
	for i := range 1000 {
		p.Labels[fmt.Sprint("label-", i)] = strings.Repeat("x", 63)
	}
	info := ParsePod(p, "")
	assert.ErrorContains(t, info.Errors[api.PublicPortsAnnotation], "names 17 ports, and the limit with the CSI volume is 16")
	assert.ErrorContains(t, info.Errors[labelsField], "the limit")
	assert.Equal(t, before, info.Update(before))
	assert.Empty(t, info.Update(Pod{}).PublicPorts)

	r, unit := Record{Pod: Pod{CSI: true, Unit: "u1"}}, &api.Unit{}
	for _, unit.Labels = range []map[string]string{before.Labels, p.Labels} {
		require.NoError(t, r.ApplySpec(unit))
		assert.Equal(t, before.Labels, r.View("").Unit.Labels, "a Workload's unit has its Unit's labels")
	}

	p.Spec.Volumes = unitPod(nil).Spec.Volumes
	trusted := ParsePod(p, "").Update(before)
	assert.Len(t, trusted.PublicPorts, api.MaxPublicPorts+1)
	assert.Equal(t, p.Labels, trusted.Labels)
}

func TestNoAnnotationMakesTheCheckpointLarge(t *testing.T) {
	for _, value := range []string{strings.Repeat("1", 256<<10), strings.Repeat("game,", 50<<10), strings.Repeat("[", 256<<10)} {
		for _, key := range []string{
			api.UserDataAnnotation, api.PublicPortsAnnotation, api.PortPolicyAnnotation, api.ContainerAnnotation, api.QuietAfterAnnotation,
			api.ActivityAnnotation, api.ReleaseAfterAnnotation, api.NoShowTimeoutAnnotation, api.IgnorePortsAnnotation, api.AllocationKey,
			api.UnitAnnotation, ShutdownAnnotation, corev1.PodDeletionCost, "prometheus.io/port",
		} {
			p := unitPod(map[string]string{key: value})
			p.Spec.Volumes[0].VolumeSource = csiVolume
			info := ParsePod(p, "")
			stored, err := json.Marshal(Record{Pod: info.Update(Pod{})})
			require.NoError(t, err)
			assert.Less(t, len(stored), 2<<10, key)
			assert.Less(t, len(fmt.Sprint(info.Errors)), 2<<10, "the Event about %s", key)
		}
	}
}
