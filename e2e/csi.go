//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// KubeletDir is the kubelet's folder on each node.
const KubeletDir = "/var/lib/kubelet"

// label sets a label of the namespace to a value in JSON.
func (ns *Namespace) label(key, value string) {
	ns.t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: %s}}}`, key, value))
	require.NoError(ns.t, Kube.Patch(ns.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}}, patch))
}

// AllowCSI lets the namespace's pods have the CSI volume. Its Workloads then give that to their new pods.
func (ns *Namespace) AllowCSI() {
	ns.t.Helper()
	ns.label(api.UnitsLabel, `"allowed"`)
}

// Restrict allows the CSI volume, and enforces Pod Security's level restricted. From then on, Create changes pods and
// templates so that they pass.
func (ns *Namespace) Restrict() {
	ns.t.Helper()
	ns.AllowCSI()
	ns.label("pod-security.kubernetes.io/enforce", `"restricted"`)
	Eventually(ns.t, func(c *assert.CollectT) {
		assert.ErrorContains(c, ns.Client.Create(ns.t.Context(), ArenaPod("probe", 1), client.DryRunAll), "hostPath")
	})
	ns.restricted = true
}

// WithCSI gives an ArenaPod the CSI volume in place of the hostPath.
func WithCSI(pod *corev1.Pod) *corev1.Pod {
	useCSI(&pod.Spec)
	return pod
}

func useCSI(spec *corev1.PodSpec) {
	for i, v := range spec.Volumes {
		if api.IsUnitsVolume(v) {
			spec.Volumes[i].VolumeSource = corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: api.CSIDriver}}
			spec.Containers[0].Env, spec.Containers[0].VolumeMounts[0].SubPathExpr = nil, ""
		}
	}
}

func restrict(object client.Object) {
	var spec *corev1.PodSpec
	switch object := object.(type) {
	case *corev1.Pod:
		spec = &object.Spec
	case *appsv1.Deployment:
		spec = &object.Spec.Template.Spec
	case *batchv1.Job:
		spec = &object.Spec.Template.Spec
	case *api.Workload:
		spec = &object.Spec.Template.Spec
	default:
		return
	}
	useCSI(spec)
	spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), FSGroup: new(int64(1000)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	for _, c := range spec.Containers {
		c.SecurityContext.AllowPrivilegeEscalation, c.SecurityContext.Capabilities = new(false), &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
	}
}

// CSIPath returns the path under which the test can open the mount point of the pod's CSI volume.
func (p *Pod) CSIPath() string {
	return p.Node().Path(filepath.Join(KubeletDir, "pods", string(p.UID), "volumes/kubernetes.io~csi/zaroz/mount"))
}
