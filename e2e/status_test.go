//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/status"
)

func TestStatusNamesEachMistake(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	bare, nameless := PlainPod("bare", 1), ArenaPod("nameless", 2)
	bare.Labels[api.WorkloadLabel] = "arena"
	delete(nameless.Labels, api.WorkloadLabel)
	notReady := ns.Start(ArenaPod("not-ready", 1, "-ready=false"), bare, nameless)[0]
	notReady.AwaitReason(api.ReasonWaitingForReady)

	ns.awaitStatus("bare", "is not getting new players", "PROBLEM NoVolume", "subPathExpr")
	ns.awaitStatus("nameless", "is not getting new players", "PROBLEM NoLabel")
	ns.awaitStatus("not-ready", "PROBLEM WaitingForReady", "echo > /zaroz/signals/ready")
	notReady.Signal("ready", "")
	notReady.AwaitReason("")
	ns.awaitStatus("not-ready", "no Service leads to it", "PROBLEM NoService")

	service := ArenaService("arena")
	service.Spec.Ports = service.Spec.Ports[:1]
	service.Spec.Ports[0].TargetPort = intstr.FromString("gmae")
	ns.Create(service)
	ns.awaitStatus("not-ready", "is not getting new players", "PROBLEM WrongPortName", "did you mean targetPort: game?")
	ns.Edit(service, func() { service.Spec.Ports[0].TargetPort = intstr.FromString("game") })
	assert.NotContains(t, ns.awaitStatus("not-ready", "is getting new players"), "PROBLEM")
	Route{Client, UDP, (&Service{Service: service}).NodePort(1, IPv4, UDP)}.Await(t, "not-ready")

	ns.Create(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "match-17"}, Spec: api.AllocationSpec{Workload: "arena"}})
	ns.awaitStatus("arena", "1 of 2 units", "1 allocated", "match-17     Allocated   not-ready", "/UDP->game")
	ns.awaitStatus("", "PROBLEM NoVolume: unit/bare", "PROBLEM NoLabel: unit/nameless")
	ns.awaitStatus("arnea", "did you mean arena?")

	t.Run("a mistyped namespace", func(t *testing.T) {
		out, err := zaroz(t.Context(), "status", "-n", ns.Name+"x").CombinedOutput()
		assert.Error(t, err)
		assert.Regexp(t, `^zaroz: .*did you mean `+ns.Name+`\?\n$`, string(out))
	})
	t.Run("a user who may only view the namespace", func(t *testing.T) {
		ns.Create(&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "ana"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ana"}},
		})
		Eventually(t, func(c *assert.CollectT) {
			out, _ := zaroz(t.Context(), "status", "-n", ns.Name, "--as", "ana", "not-ready").CombinedOutput()
			assert.Regexp(c, `(?s)is getting new players.*You may not read nodes`, string(out))
		})
	})
	t.Run("watch", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), WaitTimeout)
		defer cancel()
		watch := zaroz(ctx, "status", "-n", ns.Name, "not-ready", "--watch", "-o", "json")
		out, err := watch.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, watch.Start())
		reports := json.NewDecoder(out)
		var report status.Report
		require.NoError(t, reports.Decode(&report))
		assert.True(t, report.Units[0].GettingPlayers)
		notReady.Signal("accepting", "false")
		for report.Units[0].State != string(api.ReasonNotAccepting) {
			require.NoError(t, reports.Decode(&report))
		}
		assert.False(t, report.Units[0].GettingPlayers)
		require.NoError(t, watch.Process.Signal(syscall.SIGINT))
		assert.NoError(t, watch.Wait())
	})
}

func TestStatusSeesThatHostPathIsForbidden(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	Cluster(t, "kubectl", "label", "namespace", ns.Name, "pod-security.kubernetes.io/enforce=baseline")
	Eventually(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, ns.Client.Create(t.Context(), ArenaPod("probe", 1), client.DryRunAll), "hostPath")
	})
	template := ArenaPod("", 0)
	template.Labels[api.WorkloadLabel] = "lobby"
	ns.Create(ArenaWorkload(1), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "lobby"},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
			Template: templateOf(template),
		},
	})
	ns.awaitStatus("arena", "PROBLEM HostPathForbidden: workload/arena", "enforce=privileged")
	ns.awaitStatus("lobby", "has no units", "PROBLEM HostPathForbidden: deployment/lobby")
}

func TestStatusSeesANodeWithoutAgent(t *testing.T) {
	ns := NewNamespace(t)
	defer awaitSystem(t)
	defer RemoveAgent(t, 2)()
	ns.Create(ArenaPod("stuck", 2))
	ns.awaitStatus("stuck", "is not getting new players", "PROBLEM NoAgent", "no agent on node n2")
}
