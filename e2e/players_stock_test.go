//go:build e2e

package e2e

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// A stockServer is an unmodified program that knows nothing of Zaroz. SIGTERM ends it even if it has players.
type stockServer struct {
	image string
	// config is the content of /config/file, which command reads.
	config  string
	command []string
	port    corev1.ContainerPort
	probe   *corev1.Probe
	// join logs in, and returns a function that fails unless the server answers that player.
	join func(t *testing.T, conn net.Conn) (served func())
}

var stockServers = map[string]stockServer{
	"nginx": {
		image: "zaroz-nginx:dev", command: []string{"nginx", "-e", "stderr", "-c", "/config/file"},
		config: `daemon off; pid /tmp/pid; events {}
http {
  access_log off; client_body_temp_path /tmp/a; proxy_temp_path /tmp/b; fastcgi_temp_path /tmp/c; uwsgi_temp_path /tmp/d; scgi_temp_path /tmp/e;
  server { listen 8080; return 200 hello; }
}`,
		port: corev1.ContainerPort{ContainerPort: 8080, Protocol: corev1.ProtocolTCP}, probe: tcpProbe(8080), join: joinNginx,
	},
	// Without a registerName, Mumble contacts no master server. Without autobanAttempts=0, it would ban the kubelet
	// for its probes.
	"mumble": {
		image: "zaroz-mumble:dev", command: []string{"/usr/sbin/murmurd", "-fg", "-ini", "/config/file"},
		config: "database=/tmp/mumble.sqlite\nbonjour=false\nautobanAttempts=0\nlogfile=\nport=64738\n",
		port:   corev1.ContainerPort{ContainerPort: 64738, Protocol: corev1.ProtocolTCP}, probe: tcpProbe(64738), join: joinMumble,
	},
	"minetest": {
		image:   "zaroz-minetest:dev",
		command: []string{"/usr/lib/minetest/minetestserver", "--config", "/config/file", "--world", "/tmp/world", "--gameid", "devtest", "--logfile", ""},
		config:  "server_announce = false\nipv6_server = false\nmg_name = singlenode\nport = 30000\n",
		port:    corev1.ContainerPort{ContainerPort: 30000, Protocol: corev1.ProtocolUDP}, join: joinMinetest,
		probe: &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 10, ProbeHandler: corev1.ProbeHandler{
			Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "netstat -lun | grep -q :30000"}},
		}},
	},
}

func (s stockServer) workload() *api.Workload {
	w := ArenaWorkload(1)
	w.Spec.Readiness = api.ReadinessPod
	s.port.Name = "game"
	server := &w.Spec.Template.Spec.Containers[0]
	server.Image, server.Ports, server.ReadinessProbe = s.image, []corev1.ContainerPort{s.port}, s.probe
	server.Command, server.Env = s.command, []corev1.EnvVar{{Name: "HOME", Value: "/tmp"}}
	server.VolumeMounts = []corev1.VolumeMount{{Name: "config", MountPath: "/config"}, {Name: "tmp", MountPath: "/tmp"}}
	config := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config"}}
	w.Spec.Template.Spec.Volumes = []corev1.Volume{
		{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: config}},
		{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
	}
	return w
}

func TestDrainOfAStockServerWaitsForItsPlayer(t *testing.T) {
	t.Parallel()
	for name, server := range stockServers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			ns.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "config"}, Data: map[string]string{"file": server.config}})
			w := server.workload()
			pod := startSingleUnit(ns, w)
			awaitPlayers(pod, 0)
			network := map[corev1.Protocol]string{corev1.ProtocolTCP: "tcp", corev1.ProtocolUDP: "udp"}[server.port.Protocol]
			conn, err := Client.DialContext(t.Context(), network, publicAddr(pod, "game", IPv4).String())
			require.NoError(t, err)
			defer conn.Close()
			require.NoError(t, conn.SetDeadline(time.Now().Add(2*WaitTimeout)))
			served := server.join(t, conn)
			for range 10 {
				served()
			}
			awaitPlayers(pod, 1)

			drainSingleUnit(ns, w, pod)
			served()
			time.Sleep(12 * time.Second) // The player is silent, though not for so long that the server drops it.
			served()

			require.NoError(t, conn.Close())
			if network == "udp" {
				ns.Edit(w, func() { setQuietAfter(w, time.Second) })
			}
			awaitGone(ns, pod.Name, &api.Unit{})
		})
	}
}

func joinNginx(t *testing.T, conn net.Conn) func() {
	return func() { require.Equal(t, "hello", httpGet(t, conn)) }
}
