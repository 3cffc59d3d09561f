package record

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
)

func podWith(t *testing.T, annotations map[string]string, containers string) *PodInfo {
	p := unitPod(annotations)
	p.Spec.Containers = nil
	require.NoError(t, yaml.Unmarshal([]byte(containers), &p.Spec.Containers))
	p.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "z"}}
	return ParsePod(p, "")
}

func TestIgnoredPorts(t *testing.T) {
	const (
		game    = "{name: game, containerPort: 7777, protocol: UDP}"
		web     = "{name: web, containerPort: 80, protocol: TCP}"
		scraped = "prometheus.io/port"
	)
	for name, c := range map[string]struct {
		annotations map[string]string
		ports, more string
		want        []uint16
	}{
		"none":            {nil, game, "", nil},
		"by name":         {nil, game + ", {name: http-metrics, containerPort: 9100}", "", []uint16{9100}},
		"scraped":         {map[string]string{scraped: "9200"}, game, "", []uint16{9200}},
		"a mesh":          {nil, game, "{name: linkerd-proxy}", []uint16{4190, 4191}},
		"listed":          {map[string]string{api.IgnorePortsAnnotation: " 27020; 'Web',27020\r\n"}, web, "", []uint16{80, 27020}},
		"the game's own":  {nil, game + ", {name: metrics, containerPort: 7777}", "", nil},
		"the only port":   {map[string]string{scraped: "80"}, web, "", nil},
		"a public one":    {map[string]string{scraped: "80", api.PublicPortsAnnotation: "web"}, game + "," + web, "", nil},
		"somebody's typo": {map[string]string{scraped: "many"}, game, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := podWith(t, c.annotations, "[{name: server, ports: ["+c.ports+"]}, "+c.more+"]")
			require.NoError(t, s.Errors[api.IgnorePortsAnnotation])
			require.Equal(t, c.want, s.IgnorePorts)
		})
	}
}

func TestProbePorts(t *testing.T) {
	s := podWith(t, nil, `[{name: server, ports: [{name: web, containerPort: 80}], startupProbe: {httpGet: {port: web}},
  readinessProbe: {tcpSocket: {port: 80}}, livenessProbe: {grpc: {port: 81}}}, {name: b, livenessProbe: {exec: {}}}]`)
	require.Equal(t, []uint16{80, 81}, s.ProbePorts)
}

func TestQuietAfterAsPeopleTypeIt(t *testing.T) {
	for _, text := range []string{"90s", "1m30s", "1.5m", " \"90 S\"\r\n", "\ufeff1m 30s"} {
		require.Equal(t, 90*time.Second, ParsePod(unitPod(map[string]string{api.QuietAfterAnnotation: text}), "").QuietAfter, text)
	}
}
