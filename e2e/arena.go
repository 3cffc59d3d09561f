//go:build e2e

package e2e

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
)

// These are the images that the tests run. Both contain busybox.
const (
	// ArenaImage runs examples/arena, and has the real curl.
	ArenaImage = "zaroz-arena:dev"
	// NodeImage runs the real Node.js.
	NodeImage = "zaroz-node:dev"
)

// GamePort is the game server's port, and ServicePort is the port of ArenaService. They differ so that a missed port
// translation fails a test.
const (
	GamePort    = 7777
	ServicePort = 7000
)

// ArenaContainer runs the example game server as a user who is not root. `arena -help` lists the arguments.
func ArenaContainer(args ...string) corev1.Container {
	return corev1.Container{
		Name: "server", Image: ArenaImage, Args: args,
		Ports: []corev1.ContainerPort{
			{Name: "game", ContainerPort: GamePort, Protocol: corev1.ProtocolUDP},
			{Name: "game-tcp", ContainerPort: GamePort, Protocol: corev1.ProtocolTCP},
		},
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(1000)), RunAsGroup: new(int64(1000))},
	}
}

// PlainPod is a game server that is not a unit. Node 0 leaves the choice of node to the scheduler.
func PlainPod(name string, node Node) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec: corev1.PodSpec{
			Containers:                    []corev1.Container{ArenaContainer("-ready=false", "-drain=false")},
			AutomountServiceAccountToken:  new(false),
			TerminationGracePeriodSeconds: new(int64(2)),
		},
	}
	if node != 0 {
		pod.Spec.NodeName = node.Name()
	}
	return pod
}

// ArenaPod is a unit of the workload "arena", with the readiness gate.
func ArenaPod(name string, node Node, args ...string) *corev1.Pod {
	pod := PlainPod(name, node)
	pod.Labels[api.WorkloadLabel] = "arena"
	pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: api.ReadyGate}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "zaroz", VolumeSource: corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: api.UnitsPath, Type: new(corev1.HostPathDirectory)},
	}}}
	server := &pod.Spec.Containers[0]
	server.Args = args
	server.Env = []corev1.EnvVar{{Name: "POD_UID", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.uid"},
	}}}
	server.VolumeMounts = []corev1.VolumeMount{{Name: "zaroz", MountPath: "/zaroz", SubPathExpr: "$(POD_UID)/zaroz"}}
	return pod
}

// ArenaService is a dual-stack NodePort Service for a workload, with the workload's name. Create it with Expose.
func ArenaService(workload string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: workload, Labels: map[string]string{api.WorkloadLabel: workload}},
		Spec: corev1.ServiceSpec{
			Type:           corev1.ServiceTypeNodePort,
			IPFamilyPolicy: new(corev1.IPFamilyPolicyRequireDualStack),
			Ports: []corev1.ServicePort{
				{Name: "game", Protocol: corev1.ProtocolUDP, Port: ServicePort, TargetPort: intstr.FromString("game")},
				{Name: "game-tcp", Protocol: corev1.ProtocolTCP, Port: ServicePort, TargetPort: intstr.FromString("game-tcp")},
			},
		},
	}
}
