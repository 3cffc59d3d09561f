//go:build e2e

package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// passivePod is a unit whose server sends no signal and ignores the drain notice, so that every signal is the test's.
func passivePod(name string, node Node) *corev1.Pod {
	return ArenaPod(name, node, "-ready=false", "-drain=false")
}

// publicUnit is an ArenaPod with the public ports "game" and "game-tcp".
func publicUnit(name string, node Node) *corev1.Pod {
	pod := ArenaPod(name, node)
	pod.Annotations[api.PublicPortsAnnotation] = "game, game-tcp"
	return pod
}

func templateOf(pod *corev1.Pod) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
}

// exitOnSIGTERM is the flag that makes the game server exit on SIGTERM even in mid-match, so that a SIGTERM that comes
// too early shows as lost packets.
const exitOnSIGTERM = "-linger=false"

// fragileWorkload runs servers that ignore the drain notice and die of SIGTERM, so that their players
// depend on Zaroz alone.
func fragileWorkload(name string, replicas int32) *api.Workload {
	w := ArenaWorkload(replicas, exitOnSIGTERM, "-drain=false")
	w.Name, w.Spec.PublicPorts = name, []string{"game", "game-tcp"}
	return w
}

// shortQuietAfter lets a test wait out quietAfter, and is still far longer than a busy machine holds a player up.
const shortQuietAfter = 5 * time.Second

// drainWorkload is a fragileWorkload named "arena" whose units are quiet soon after their last player.
func drainWorkload(replicas int32) *api.Workload {
	w := fragileWorkload("arena", replicas)
	setQuietAfter(w, shortQuietAfter)
	return w
}

func setQuietAfter(w *api.Workload, d time.Duration) {
	w.Spec.QuietAfter = &metav1.Duration{Duration: d}
}

func tcpProbe(port int) *corev1.Probe {
	return &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 10, ProbeHandler: corev1.ProbeHandler{
		TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt(port)},
	}}
}

func loadBalancer(workload string) *corev1.Service {
	service := ArenaService(workload)
	service.Spec.Type = corev1.ServiceTypeLoadBalancer
	return service
}

// saveVolume is the volume "save", in a folder of the node that is named after the namespace.
func saveVolume(ns *Namespace) corev1.Volume {
	return corev1.Volume{Name: "save", VolumeSource: corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/" + ns.Name, Type: new(corev1.HostPathDirectoryOrCreate)},
	}}
}

// mostOfANode asks for so much CPU that a node has room for one such container.
func mostOfANode(t *testing.T, n Node) corev1.ResourceRequirements {
	return mostOf(t, n, corev1.ResourceCPU)
}

func mostOf(t *testing.T, n Node, name corev1.ResourceName) corev1.ResourceRequirements {
	var node corev1.Node
	require.NoError(t, Kube.Get(t.Context(), client.ObjectKey{Name: n.Name()}, &node))
	share := resource.NewMilliQuantity(node.Status.Allocatable.Name(name, resource.DecimalSI).MilliValue()/10*6, resource.DecimalSI)
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{name: *share}}
}

// onlyOn is a node selector for one node.
func onlyOn(n Node) map[string]string { return map[string]string{corev1.LabelHostname: n.Name()} }

// withVolume gives a Workload's units a volume at /save, and pins them to node 1. It creates the one PersistentVolume,
// which the request unit "world" can claim.
func withVolume(t *testing.T, ns *Namespace, w *api.Workload) {
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: ns.Name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: ns.Name, Name: "save-world"},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/" + ns.Name, Type: new(corev1.HostPathDirectoryOrCreate)},
			},
		},
	}
	require.NoError(t, Kube.Create(t.Context(), volume))
	t.Cleanup(func() { assert.NoError(t, Kube.Delete(context.Background(), volume)) })
	w.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
		ObjectMeta: metav1.ObjectMeta{Name: "save"},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}}
	w.Spec.Template.Spec.NodeName = "n1"
	server := &w.Spec.Template.Spec.Containers[0]
	server.SecurityContext, server.VolumeMounts = nil, []corev1.VolumeMount{{Name: "save", MountPath: "/save"}}
}
