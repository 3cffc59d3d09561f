package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/internal/testenv"
)

// manifest holds objects by kind and name, such as "DaemonSet/zaroz-agent".
type manifest map[string]*unstructured.Unstructured

func parseAll(t *testing.T, text string) manifest {
	m := manifest{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		// Unlike a cluster, the strict parser notices a key that a template has written twice.
		fields := map[string]any{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &fields), document)
		if len(fields) > 0 {
			object := parse(t, document)
			m[object.GetKind()+"/"+object.GetName()] = object
		}
	}
	return m
}

func typed[T any](t *testing.T, m manifest, key string) (object T) {
	require.Contains(t, m, key)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(m[key].Object, &object, true))
	return object
}

func (m manifest) agent(t *testing.T) corev1.PodTemplateSpec {
	return typed[appsv1.DaemonSet](t, m, "DaemonSet/zaroz-agent").Spec.Template
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func tryRender(t *testing.T, chart, values string) (string, error) {
	return testenv.Offline("helm", "template", "zaroz", chart, "--namespace=ops", "--values", writeFile(t, "values.yaml", values))
}

func render(t *testing.T, chart, values string) manifest {
	output, err := tryRender(t, chart, values)
	require.NoError(t, err)
	return parseAll(t, output)
}

// everyValue leaves no value at its default, but for those that need the Prometheus operator.
const everyValue = `
image: {repository: "registry.example:5000/games/zaroz ", tag: " v2", digest: "sha256:` + digest + `", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
agent:
  flags: {max-flows: 1000000, socket-hooks: false, uplinks: [eth0, " bond*"], public-port-range: 7000 - 7999, metrics-address: ":9100",
    public-address-types: [externaldns, InternalIP], nodeport-addresses: "Primary, 10.0.0.0/8"}
  env: {GOMAXPROCS: 4, GOGC: null, HTTPS_PROXY: "http://proxy:3128 # x: {y}"}
  resources: {requests: {cpu: 0.5}, limits: {memory: 1Gi}}
  nodeSelector: {pool: games}
  tolerations: [{key: games, operator: Exists}]
  priorityClassName: system-node-critical
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: DoesNotExist}]}]}}}
  podLabels: {team: arena}
  podAnnotations: {prometheus.io/scrape: "false"}
controller:
  replicas: 3
  flags: {api-name: [zaroz.example.com, 192.0.2.1, "2001:db8::1"], relay-shield-timeout: 0}
  env: {GOGC: 50}
  resources: {requests: null, limits: {cpu: 2}}
  nodeSelector: {pool: system}
  tolerations: [{key: system, value: "true", effect: NoSchedule}]
  affinity: null
  podLabels: {team: core}
  podAnnotations: {owner: ana}
csi: {enabled: true, kubeletDir: " /var/lib/k0s//kubelet/ "}
api:
  service: {type: LoadBalancer, port: 8443, nodePort: 30443, loadBalancerClass: example.com/lb, loadBalancerSourceRanges: [192.0.2.0/24],
    labels: {public: "no"}, annotations: {example.com/internal: "true"}}
monitoring:
  dashboard: {enabled: true, namespace: default, labels: {folder: games}, annotations: {grafana_folder: Games}}
`

const digest = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func TestValuesReachTheirObjects(t *testing.T) {
	m := render(t, "chart", everyValue)
	agent, controller := m.agent(t), typed[appsv1.Deployment](t, m, "Deployment/zaroz-controller").Spec
	for _, pod := range []corev1.PodSpec{agent.Spec, controller.Template.Spec} {
		assert.Equal(t, "registry.example:5000/games/zaroz:v2@sha256:"+digest, pod.Containers[0].Image)
		assert.Equal(t, corev1.PullAlways, pod.Containers[0].ImagePullPolicy)
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "registry"}}, pod.ImagePullSecrets)
	}

	c := agent.Spec.Containers[0]
	assert.Equal(t, []string{
		"agent", "--kubelet-dir=/var/lib/k0s/kubelet", "--max-flows=1000000", "--metrics-address=:9100", "--nodeport-addresses=Primary, 10.0.0.0/8",
		"--public-address-types=externaldns,InternalIP", "--public-port-range=7000 - 7999", "--socket-hooks=false", "--uplinks=eth0,bond*",
	}, c.Args)
	assert.Subset(t, c.Env, []corev1.EnvVar{{Name: "GOMAXPROCS", Value: "4"}, {Name: "GOMEMLIMIT", Value: "192MiB"}, {Name: "HTTPS_PROXY", Value: "http://proxy:3128 # x: {y}"}})
	assert.NotContains(t, c.Env, corev1.EnvVar{Name: "GOGC", Value: "30"})
	assert.Equal(t, []string{"500m", "160Mi", "1Gi"}, []string{c.Resources.Requests.Cpu().String(), c.Resources.Requests.Memory().String(), c.Resources.Limits.Memory().String()})
	assert.Equal(t, "100Mi", c.Resources.Requests.StorageEphemeral().String(), "or a full disk would evict the agent before the games")
	assert.Equal(t, map[string]string{"kubernetes.io/os": "linux", "pool": "games"}, agent.Spec.NodeSelector)
	assert.Equal(t, []corev1.Toleration{{Key: "games", Operator: "Exists"}}, agent.Spec.Tolerations)
	terms := agent.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	require.Len(t, terms, 1)
	assert.Regexp(t, "gpu.*fargate.*virtual-kubelet", terms[0].String())
	assert.Equal(t, "system-node-critical", agent.Spec.PriorityClassName)
	assert.Equal(t, map[string]string{"app.kubernetes.io/name": "zaroz-agent", "team": "arena"}, agent.Labels)
	assert.Subset(t, agent.Annotations, map[string]string{"prometheus.io/scrape": "false", "prometheus.io/port": "9100"})

	assert.Contains(t, m, "CSIDriver/zaroz.dev")
	assert.Subset(t, c.VolumeMounts, []corev1.VolumeMount{
		{Name: "kubelet-pods", MountPath: "/var/lib/k0s/kubelet/pods", MountPropagation: new(corev1.MountPropagationBidirectional)},
		{Name: "kubelet-plugins", MountPath: "/var/lib/k0s/kubelet/plugins_registry"},
	})
	hostPaths := map[string]string{}
	for _, v := range agent.Spec.Volumes {
		hostPaths[v.Name] = v.HostPath.Path
	}
	assert.Subset(t, hostPaths, map[string]string{"kubelet-pods": "/var/lib/k0s/kubelet/pods", "kubelet-plugins": "/var/lib/k0s/kubelet/plugins_registry"})

	pod := controller.Template
	c = pod.Spec.Containers[0]
	assert.EqualValues(t, 3, *controller.Replicas)
	assert.Subset(t, c.Args, []string{"--api-name=zaroz.example.com,192.0.2.1,2001:db8::1", "--relay-shield-timeout=0"})
	assert.Contains(t, c.Env, corev1.EnvVar{Name: "GOGC", Value: "50"})
	assert.Equal(t, corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("2")}}, c.Resources)
	assert.Equal(t, []string{"system", "system", "core", "ana"}, []string{pod.Spec.NodeSelector["pool"], pod.Spec.Tolerations[0].Key, pod.Labels["team"], pod.Annotations["owner"]})
	assert.Nil(t, pod.Spec.Affinity)

	api := typed[corev1.Service](t, m, "Service/zaroz-api")
	assert.Equal(t,
		[]any{corev1.ServiceTypeLoadBalancer, int32(8443), int32(30443), "example.com/lb", []string{"192.0.2.0/24"}, "no", "true"},
		[]any{api.Spec.Type, api.Spec.Ports[0].Port, api.Spec.Ports[0].NodePort, *api.Spec.LoadBalancerClass, api.Spec.LoadBalancerSourceRanges, api.Labels["public"], api.Annotations["example.com/internal"]})
}

func TestChartNamesNoNamespaceButTheReleases(t *testing.T) {
	output, err := tryRender(t, "chart", everyValue)
	require.NoError(t, err)
	assert.NotContains(t, output, "zaroz-system")
}

func TestMonitoringIsThatOfTheFolder(t *testing.T) {
	for key := range render(t, "chart", "") {
		assert.NotRegexp(t, "^(PodMonitor|PrometheusRule|ConfigMap|CSIDriver)/", key, "it is off by default")
	}
	const values = `monitoring: {podMonitors: {enabled: true, interval: 15s, labels: {release: p}}, alerts: {enabled: true, labels: {release: p}}, dashboard: {enabled: true}}`
	m := render(t, "chart", values+"\nagent: {flags: {metrics-address: '$(NODE_IP):9100'}}")

	alerts, err := os.ReadFile("monitoring/alerts.yaml")
	require.NoError(t, err)
	var rules map[string]any
	require.NoError(t, yaml.Unmarshal(alerts, &rules))
	assert.Equal(t, rules, m["PrometheusRule/zaroz"].Object["spec"])

	dashboard, err := os.ReadFile("chart/files/monitoring/dashboard.json")
	require.NoError(t, err)
	configMap := typed[corev1.ConfigMap](t, m, "ConfigMap/zaroz-dashboard")
	assert.Equal(t, map[string]string{"zaroz.json": string(dashboard)}, configMap.Data)
	assert.Equal(t, []string{"ops", "1"}, []string{configMap.Namespace, configMap.Labels["grafana_dashboard"]})

	for _, key := range []string{"PodMonitor/zaroz-agent", "PodMonitor/zaroz-controller", "PrometheusRule/zaroz"} {
		assert.Equal(t, map[string]string{"release": "p"}, m[key].GetLabels(), key)
	}
	endpoints, err := yaml.Marshal(m["PodMonitor/zaroz-agent"].Object["spec"])
	require.NoError(t, err)
	for _, want := range []string{"$1:9100", "[$1]:9100", "interval: 15s"} {
		assert.Contains(t, string(endpoints), want)
	}

	closed := render(t, "chart", values+"\nagent: {flags: {metrics-address: ''}}")
	assert.NotContains(t, closed, "PodMonitor/zaroz-agent")
	assert.NotContains(t, closed.agent(t).Annotations, "prometheus.io/scrape")
}

func TestWrongValueFailsWithItsName(t *testing.T) {
	for values, want := range map[string]string{
		`imagePullSecret: []`:                                      `'imagePullSecret' not allowed`,
		`imagePullSecrets: [registry]`:                             `/imagePullSecrets/0`,
		`image: zaroz`:                                             `/image'`,
		`image: {repository: "registry.example/zaroz:v1"}`:         `/image/repository`,
		`image: {tag: 1.10}`:                                       `/image/tag`,
		`image: {digest: abc}`:                                     `/image/digest`,
		`image: {pullPolicy: Sometimes}`:                           `/image/pullPolicy`,
		`agent: {flags: {max-flow: 1}}`:                            `'max-flow' not allowed`,
		`agent: {flags: {max-flows: 1M}}`:                          `/agent/flags/max-flows`,
		`agent: {flags: {socket-hooks: "off"}}`:                    `/agent/flags/socket-hooks`,
		`agent: {flags: {metrics-address: 9100}}`:                  `/agent/flags/metrics-address`,
		`agent: {flags: {metrics-address: ":99999"}}`:              `agent.flags.metrics-address`,
		`agent: {flags: {public-port-range: many}}`:                `/agent/flags/public-port-range`,
		`agent: {flags: {public-port-range: 8000-7000}}`:           `agent.flags.public-port-range is "8000-7000"`,
		`agent: {flags: {public-port-range: 40000-70000}}`:         `agent.flags.public-port-range is "40000-70000"`,
		`agent: {flags: {public-port-range: 25000-30000}}`:         `agent.flags.public-port-range 25000-30000 overlaps`,
		`agent: {flags: {service-node-port-range: 10000-20000}}`:   `overlaps agent.flags.service-node-port-range 10000-20000`,
		`agent: {flags: {public-address-types: [ExternalDSN]}}`:    `agent.flags.public-address-types has "ExternalDSN"`,
		`agent: {flags: {nodeport-addresses: 10.0.0.1}}`:           `agent.flags.nodeport-addresses has "10.0.0.1"`,
		`agent: {flags: {runtime-socket: containerd.sock}}`:        `agent.flags.runtime-socket has`,
		`agent: {resources: {requests: {memory: 1GB}}}`:            `/agent/resources/requests/memory`,
		`agent: {resources: {limits: {mem: 1Gi}}}`:                 `'mem' not allowed`,
		`agent: {tolerations: [{key: a, effect: Never}]}`:          `/agent/tolerations/0/effect`,
		`agent: {nodeSelector: {games: true}}`:                     `/agent/nodeSelector/games`,
		`agent: {podLabels: {app.kubernetes.io/name: other}}`:      `agent.podLabels cannot change`,
		`agent: {env: {NODE_NAME: n1}}`:                            `agent.env.NODE_NAME`,
		`agent: {podAnnotations: {"my team": arena}}`:              `'my team' not allowed`,
		`controller: {flags: {api-name: "https://a.example"}}`:     `controller.flags.api-name has "https://a.example"`,
		`controller: {flags: {api-name: ["a.example:443"]}}`:       `controller.flags.api-name has "a.example:443"`,
		`controller: {replicas: -1}`:                               `/controller/replicas`,
		`controller: {flags: {relay-shield-timeout: 60}}`:          `/controller/flags/relay-shield-timeout`,
		`controller: {affinity: {nodeSelector: {}}}`:               `'nodeSelector' not allowed`,
		`csi: {enabled: "yes"}`:                                    `/csi/enabled`,
		`csi: {kubeletDir: var/lib/kubelet}`:                       `/csi/kubeletDir`,
		`api: {service: {type: Ingress}}`:                          `/api/service/type`,
		`api: {service: {port: 0}}`:                                `/api/service/port`,
		`api: {service: {nodePort: 30443}}`:                        `api.service.nodePort needs`,
		`api: {service: {loadBalancerSourceRanges: [10.0.0.0/8]}}`: `api.service.loadBalancerSourceRanges needs`,
		`monitoring: {podMonitors: {interval: 15}}`:                `/monitoring/podMonitors/interval`,
	} {
		_, err := tryRender(t, "chart", values)
		assert.ErrorContains(t, err, want, values)
	}
}

// pack packs the chart as make dist does, into a folder outside the checkout.
func pack(t *testing.T, version, image string) (file string, err error) {
	file = filepath.Join(t.TempDir(), "chart.tgz")
	output, err := exec.Command("../scripts/pack-chart.sh", version, image, file).CombinedOutput()
	t.Log(string(output))
	return file, err
}

func TestPackedChartHasItsVersionAndImage(t *testing.T) {
	for _, c := range []struct{ version, image, chartVersion string }{
		{"v1.2.0", "localhost/zaroz:v1.2.0", "1.2.0"},
		{"v1.2.0-3-g96a64db-dirty", "registry.example:5000/games/zaroz:1.10", "1.2.0-3-g96a64db-dirty"},
		{"0123456", "zaroz:0123456", "0.0.0-build-0123456"},
		{"1.10_rc", "[::1]:5000/zaroz:v1@sha256:" + digest, "0.0.0-build-1-10-rc"},
	} {
		file, err := pack(t, c.version, c.image)
		require.NoError(t, err)
		assert.Equal(t, c.image, render(t, file, "").agent(t).Spec.Containers[0].Image)
		about, err := testenv.Offline("helm", "show", "chart", file)
		require.NoError(t, err)
		assert.Contains(t, about, "\nversion: "+c.chartVersion+"\n")
	}
	file, err := pack(t, "v1.0.0", "registry.example/Zaroz:v1")
	require.Error(t, err)
	assert.NoFileExists(t, file)
}
