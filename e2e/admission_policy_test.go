//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestAgentIsHeldToItsOwnNode(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	pods := ns.StartUnits(ArenaPod("own", 1), ArenaPod("foreign", 2))
	own, foreign := pods[0].Pod, pods[1].Pod
	token, err := Clientset.CoreV1().ServiceAccounts(SystemNamespace).CreateToken(t.Context(), api.AgentName,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: Node(1).Agent(t).Name},
		}}, metav1.CreateOptions{})
	require.NoError(t, err)
	config := rest.AnonymousClientConfig(Config)
	config.BearerToken = token.Status.Token
	agent, err := client.New(config, client.Options{Scheme: Kube.Scheme(), DryRun: new(true)})
	require.NoError(t, err)

	ctx := t.Context()
	unit := func(name string, spec api.UnitSpec) *api.Unit {
		return &api.Unit{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}, Spec: spec}
	}
	patch := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	full, message := patch(`{"status": {"accepting": false}}`), patch(`{"status": {"message": "hello"}}`)

	assert.NoError(t, agent.Status().Patch(ctx, unit("own", api.UnitSpec{}), full))
	assert.NoError(t, agent.Status().Patch(ctx, own, message))
	assert.NoError(t, agent.Status().Patch(ctx, own.DeepCopy(), patch(`{"metadata": {"labels": {"zaroz.dev/shielded": "true"}}}`)))
	assert.NoError(t, agent.Create(ctx, unit("new", api.UnitSpec{Origin: api.OriginPod, Node: "n1"})))
	for _, c := range []struct {
		err  error
		want string
	}{
		{agent.Status().Patch(ctx, unit("foreign", api.UnitSpec{}), full), "its own node, which is n1"},
		{agent.Patch(ctx, unit("foreign", api.UnitSpec{}), patch(`{"spec": {"node": "n1"}}`)), "its own node"},
		{agent.Create(ctx, unit("new", api.UnitSpec{Origin: api.OriginPod, Node: "n2"})), "its own node"},
		{agent.Status().Patch(ctx, foreign, message), "its own node"},
		{agent.Delete(ctx, foreign), "its own node"},
		{agent.Delete(ctx, own), "has finished"},
		{agent.Status().Patch(ctx, own, patch(`{"metadata": {"labels": {"app": "bank"}}}`)), "labels"},
		{agent.Status().Patch(ctx, own, patch(`{"metadata": {"labels": {"zaroz.dev/workload": null}}}`)), "labels"},
		{agent.Create(ctx, unit("new", api.UnitSpec{Workload: "arena", Node: "n1"})), "origin pod"},
		{agent.Patch(ctx, unit("own", api.UnitSpec{}), patch(`{"spec": {"stopped": true}}`)), "origin pod"},
		{agent.Status().Patch(ctx, unit("own", api.UnitSpec{}), patch(`{"status": {"phase": "Failed"}}`)), "controller's"},
		{agent.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, patch(`{"metadata": {"annotations": {"zaroz.dev/public-host": "a"}}}`)), "cannot patch"},
		{agent.List(ctx, &corev1.SecretList{}), "cannot list"},
	} {
		assert.ErrorContains(t, c.err, c.want)
	}
}

func TestPodMustMountItsOwnSubPath(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	try := func(change func(pod *corev1.PodSpec, c *corev1.Container)) error {
		pod := ArenaPod("unit", 1)
		change(&pod.Spec, &pod.Spec.Containers[0])
		return ns.Client.Create(t.Context(), pod, client.DryRunAll)
	}
	assert.NoError(t, try(func(_ *corev1.PodSpec, c *corev1.Container) {
		c.Env[0].Name, c.VolumeMounts[0].SubPathExpr = "MY_UID", "$(MY_UID)/zaroz"
	}))
	for name, change := range map[string]func(*corev1.PodSpec, *corev1.Container){
		"none":        func(_ *corev1.PodSpec, c *corev1.Container) { c.VolumeMounts[0].SubPathExpr = "" },
		"whole tmpfs": func(_ *corev1.PodSpec, c *corev1.Container) { c.VolumeMounts[0].SubPathExpr = "$(POD_UID)" },
		"no variable": func(_ *corev1.PodSpec, c *corev1.Container) { c.Env = nil },
		"overridden": func(_ *corev1.PodSpec, c *corev1.Container) {
			c.Env = append(c.Env, corev1.EnvVar{Name: "POD_UID", Value: "x"})
		},
		"other field": func(_ *corev1.PodSpec, c *corev1.Container) { c.Env[0].ValueFrom.FieldRef.FieldPath = "metadata.name" },
		"init container": func(p *corev1.PodSpec, _ *corev1.Container) {
			p.InitContainers = []corev1.Container{{Name: "init", Image: ArenaImage, VolumeMounts: []corev1.VolumeMount{{Name: "zaroz", MountPath: "/all"}}}}
		},
	} {
		assert.ErrorContains(t, try(change), "subPathExpr: $(POD_UID)/zaroz", name)
	}
	for _, path := range []string{"/run/zaroz", "/var/run/zaroz/units", "/run//zaroz/state"} {
		err := try(func(p *corev1.PodSpec, _ *corev1.Container) { p.Volumes[0].HostPath.Path = path })
		assert.ErrorContains(t, err, "must be /run/zaroz/units", path)
	}
}
