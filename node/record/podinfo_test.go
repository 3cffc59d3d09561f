package record

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/ports"
)

var (
	gamePort  = lb.Port{Name: "game", Protocol: lb.UDP, Number: 7777}
	adminPort = lb.Port{Name: "admin", Protocol: lb.TCP, Number: 8080}
)

func unitPod(annotations map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{UID: "p1", Namespace: "games", Name: "arena-0", Annotations: annotations},
		Spec: corev1.PodSpec{
			Volumes: []corev1.Volume{{Name: "z", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/run/zaroz/units/"}}}},
			Containers: []corev1.Container{
				{Name: "proxy", Ports: []corev1.ContainerPort{{Name: "admin", Protocol: "TCP", ContainerPort: 8080, HostPort: 20001}}},
				{Name: "server", VolumeMounts: []corev1.VolumeMount{{Name: "z"}}, Ports: []corev1.ContainerPort{
					{Name: "game", Protocol: "UDP", ContainerPort: 7777}, {Name: "voice", Protocol: "SCTP", ContainerPort: 9},
				}},
			},
		},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
			{Name: "proxy", ContainerID: "containerd://c0"}, {Name: "server", ContainerID: "containerd://c1"},
		}},
	}
}

func TestWhichPodsAreUnits(t *testing.T) {
	p := unitPod(nil)
	p.Spec.Hostname, p.Spec.Subdomain = "arena-0", "arena-units"
	s := ParsePod(p, "cluster.local")
	require.True(t, s.IsUnit)
	require.Equal(t, "server", s.Container)
	require.Equal(t, "c1", s.Update(Pod{}).ContainerID)
	require.Equal(t, "arena-0.arena-units.games.svc.cluster.local", s.PrivateName)

	p.Spec.Containers[1].VolumeMounts = nil
	s = ParsePod(p, "")
	require.False(t, s.IsUnit)
	require.Equal(t, []ports.Claim{{Protocol: "TCP", Number: 20001}}, s.Claims)

	p.Spec.InitContainers = []corev1.Container{{Name: "sidecar", VolumeMounts: []corev1.VolumeMount{{Name: "z"}}}}
	s = ParsePod(p, "")
	require.True(t, s.IsUnit, "or the kubelet would wait for its directory for ever")
	require.Equal(t, "proxy", s.Container)
}

func TestDeletionDrains(t *testing.T) {
	p := unitPod(nil)
	require.Empty(t, ParsePod(p, "").Terminating)
	p.DeletionTimestamp = &metav1.Time{Time: noon}
	require.Equal(t, api.DrainDestroy, ParsePod(p, "").Terminating)
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	require.Equal(t, api.DrainReplace, ParsePod(p, "").Terminating)
}

func TestAnnotationsAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"game,admin", " Game , ADMIN\r\n", `"game", 'admin',`, "game admin game", `["game","admin"]`, "\ufeffgame;\nadmin\n"} {
		s := ParsePod(unitPod(map[string]string{api.PublicPortsAnnotation: text}), "")
		require.NoError(t, s.Errors[api.PublicPortsAnnotation], text)
		require.Equal(t, []lb.Port{gamePort, adminPort}, s.PublicPorts, text)
	}
	for _, text := range []string{"proxy", " \"Proxy\"\r\n"} {
		require.Equal(t, "proxy", ParsePod(unitPod(map[string]string{api.ContainerAnnotation: text}), "").Container, text)
	}
	for _, text := range []string{`{"a":123456789012345678901234567890}`, "\ufeff {\"a\":123456789012345678901234567890}\r\n"} {
		s := ParsePod(unitPod(map[string]string{api.UserDataAnnotation: text}), "")
		require.Contains(t, s.UserData, `123456789012345678901234567890`)
		require.True(t, json.Valid([]byte(s.UserData)))
	}
}

func TestBadAnnotationChangesNothing(t *testing.T) {
	before := ParsePod(unitPod(map[string]string{api.UserDataAnnotation: "1", api.PublicPortsAnnotation: "game"}), "").Update(Pod{})
	for _, c := range []struct{ annotation, text, cause string }{
		{api.PublicPortsAnnotation, "admin,gaem", `"gaem"; the pod has ["admin" "game"]`},
		{api.PublicPortsAnnotation, "voice", `no TCP or UDP container port is named "voice"`},
		{api.ContainerAnnotation, "sever", `"sever"; the pod has ["proxy" "server"]`},
		{api.IgnorePortsAnnotation, "9100,admn", `"admn" is neither a number`},
		{api.IgnorePortsAnnotation, "65536", `"65536" is neither a number`},
		{api.IgnorePortsAnnotation, strings.Repeat("1,", 33), "limit is 32"},
		{api.QuietAfterAnnotation, "60", "such as 90s"},
		{api.QuietAfterAnnotation, "1,5m", "such as 90s"},
		{api.QuietAfterAnnotation, "0s", "from 1s to 24h"},
		{api.UserDataAnnotation, `{"secret": hunter2}`, "JSON"},
		{api.UserDataAnnotation, `"` + strings.Repeat("x", api.MaxUserData) + `"`, "limit is 65536"},
	} {
		annotations := map[string]string{api.UserDataAnnotation: "1", api.PublicPortsAnnotation: "game"}
		annotations[c.annotation] = c.text
		s := ParsePod(unitPod(annotations), "")
		require.ErrorContains(t, s.Errors[c.annotation], c.cause)
		require.NotContains(t, s.Errors[c.annotation].Error(), "hunter2")
		require.Equal(t, before, s.Update(before))
	}
}

func FuzzAnnotations(f *testing.F) {
	f.Add(`{"map": "harbor"}`, "game, admin", "server")
	f.Add("\ufeff[1,", "[,]", "\x00")
	f.Fuzz(func(t *testing.T, data, ports, name string) {
		s := ParsePod(unitPod(map[string]string{
			api.UserDataAnnotation: data, api.PublicPortsAnnotation: ports, api.ContainerAnnotation: name,
		}), "")
		require.True(t, s.UserData == "" || json.Valid([]byte(s.UserData)))
		require.Subset(t, []lb.Port{gamePort, adminPort}, s.PublicPorts)
		require.Contains(t, []string{"proxy", "server"}, s.Container)
	})
}
