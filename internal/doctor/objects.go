package doctor

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/doctor/probe"
)

const (
	// runLabel holds the run's name on each of its objects.
	runLabel  = "zaroz.dev/doctor"
	container = "probe"
	// UnitDir is where a unit has its directory. The usual /zaroz is the image's binary.
	UnitDir = "/unit"
)

// ownerJob runs no pod. It fails at its deadline and is then deleted, together with all that it owns.
func ownerJob(namespace string, agent *corev1.PodSpec, lifetime time.Duration) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "zaroz-doctor-"},
		Spec: batchv1.JobSpec{
			Parallelism:             new(int32(0)),
			ActiveDeadlineSeconds:   new(int64(lifetime.Seconds())),
			TTLSecondsAfterFinished: new(int32(0)),
			Template:                corev1.PodTemplateSpec{Spec: podSpec(agent, "")},
		},
	}
}

func ownedBy(job *batchv1.Job, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: job.Namespace, Name: job.Name + suffix, Labels: map[string]string{runLabel: job.Name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID, BlockOwnerDeletion: new(true)}},
	}
}

func agentContainer(agent *corev1.PodSpec) corev1.Container {
	return agent.Containers[max(0, slices.IndexFunc(agent.Containers, func(c corev1.Container) bool { return c.Name == "agent" }))]
}

// podSpec names its node and requests nothing, so the pod preempts no other and makes no autoscaler add a node.
func podSpec(agent *corev1.PodSpec, node string) corev1.PodSpec {
	from := agentContainer(agent)
	return corev1.PodSpec{
		NodeName: node, Tolerations: agent.Tolerations, ImagePullSecrets: agent.ImagePullSecrets,
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)),
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		Containers: []corev1.Container{{
			Name: container, Image: from.Image, ImagePullPolicy: from.ImagePullPolicy, Args: []string{"probe"},
			// The program exits when the command's connection ends.
			Stdin: true, StdinOnce: true,
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			// A quota admits only pods that state all four.
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{"cpu": {}, "memory": {}},
				Limits:   corev1.ResourceList{"cpu": resource.MustParse("500m"), "memory": resource.MustParse("128Mi")},
			},
			SecurityContext: &corev1.SecurityContext{
				RunAsUser: new(int64(65534)), RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true),
				AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}
}

// podsFor returns a node's unit, and its pod on the host's network.
func podsFor(job *batchv1.Job, agent *corev1.PodSpec, node string, index int) (unit, host *corev1.Pod) {
	host = &corev1.Pod{ObjectMeta: ownedBy(job, fmt.Sprint("-host-", index)), Spec: podSpec(agent, node)}
	host.Spec.HostNetwork = true

	unit = &corev1.Pod{ObjectMeta: ownedBy(job, fmt.Sprint("-unit-", index)), Spec: podSpec(agent, node)}
	unit.Labels[api.WorkloadLabel] = job.Name
	unit.Annotations = map[string]string{api.PublicPortsAnnotation: "tcp,udp"}
	unit.Spec.Volumes = []corev1.Volume{{Name: "zaroz", VolumeSource: corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: api.UnitsPath, Type: new(corev1.HostPathDirectory)},
	}}}
	c := &unit.Spec.Containers[0]
	c.Args = append(c.Args, unit.Name)
	c.Env = []corev1.EnvVar{{Name: "POD_UID", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.uid"}}}}
	c.VolumeMounts = []corev1.VolumeMount{{Name: "zaroz", MountPath: UnitDir, SubPathExpr: "$(POD_UID)/zaroz"}}
	c.Ports = []corev1.ContainerPort{{Name: "tcp", Protocol: "TCP", ContainerPort: probe.Port}, {Name: "udp", Protocol: "UDP", ContainerPort: probe.Port}}
	return unit, host
}

// services are a run's Services.
type services struct {
	// zaroz is under test, and control is an ordinary Service over the same pods.
	zaroz, control *corev1.Service
}

func servicesFor(job *batchv1.Job) services {
	service := func(suffix string) *corev1.Service {
		return &corev1.Service{ObjectMeta: ownedBy(job, suffix), Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort, IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack),
			Ports: []corev1.ServicePort{{Name: "tcp", Protocol: "TCP", Port: probe.Port}, {Name: "udp", Protocol: "UDP", Port: probe.Port}},
		}}
	}
	s := services{zaroz: service(""), control: service("-control")}
	s.zaroz.Labels[api.WorkloadLabel] = job.Name
	s.control.Spec.Selector = map[string]string{api.WorkloadLabel: job.Name}
	return s
}

func nodePort(s *corev1.Service, socket probe.Socket) uint16 {
	if socket == probe.TCP {
		return uint16(s.Spec.Ports[0].NodePort)
	}
	return uint16(s.Spec.Ports[1].NodePort)
}
