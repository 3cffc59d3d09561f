//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestExampleWorkloadKeepsItsSpare(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	kubectl := func(args ...string) string { return Cluster(t, append([]string{"kubectl", "-n", ns.Name}, args...)...) }
	example := func(name string) string {
		path, err := filepath.Abs("../deploy/examples/" + name)
		require.NoError(t, err)
		return path
	}
	kubectl("apply", "-f", example("workload.yaml"))
	kubectl("apply", "--dry-run=server", "-f", example("worlds.yaml"))
	kubectl("wait", "--for=condition=Ready", "workload/duel", "--timeout=60s")
	assert.Regexp(t, `DESIRED +READY +FREE +ALLOCATED.*\nduel +2 +2 +2 +0 +2 +0 +Ready`, kubectl("get", "workloads"))

	kubectl("apply", "-f", example("allocation.yaml"))
	match := awaitAllocation(ns, "match-1", api.Allocated).Status
	address := netip.AddrPortFrom(netip.MustParseAddr(match.PublicEndpoints[0].Host), uint16(match.PublicEndpoints[0].Port))
	Route{Client, UDP, address}.Reaches(t, match.Unit)
	w := &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "duel"}}
	awaitCounts := func(replicas, free int32) {
		ns.AwaitWorkload(w, func(c *assert.CollectT, s api.WorkloadStatus) {
			assert.Equal(c, []int32{replicas, free, 1, 0}, []int32{s.Replicas, s.FreeReplicas, s.AllocatedReplicas, s.DrainingReplicas})
		})
	}
	awaitCounts(3, 2)

	pods := ns.AwaitPool(w)
	for _, data := range []string{`{"map":"dunes"}`, "null"} {
		kubectl("patch", "workload/duel", "--type=merge", "-p", `{"spec": {"userData": `+data+`}}`)
		for _, pod := range pods {
			if pod.Name == match.Unit {
				awaitFile(pod, "user-data.json", `{"map": "canyon", "players": ["ana", "bo"]}`)
			} else {
				awaitFile(pod, "user-data.json", data)
			}
		}
	}
	kubectl("scale", "workload/duel", "--replicas=4")
	awaitCounts(4, 3)
	kubectl("patch", "workload/duel", "--type=merge", "-p", `{"spec": {"replicas": 1, "maxReplicas": 2}}`)
	awaitCounts(2, 1)
	assert.True(t, meta.IsStatusConditionFalse(w.Status.Conditions, api.ConditionHeadroom))
	assert.JSONEq(t, `{"draining": false}`, ns.Pod(match.Unit).Read(t, "state.json"))
}

func TestPrivateNameResolves(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(2, "-ready=false")
	w.Spec.Readiness = api.ReadinessPod
	ns.Create(w)
	pods := ns.AwaitPool(w)
	require.Len(t, pods, 2)
	var unit struct {
		PrivateName string `json:"private_name"`
	}
	require.NoError(t, json.Unmarshal([]byte(pods[0].Read(t, "unit.json")), &unit))
	assert.Equal(t, pods[0].Name+".arena-units."+ns.Name+".svc.cluster.local", unit.PrivateName)
	Eventually(t, func(c *assert.CollectT) {
		out, _ := pods[1].Exec("nslookup", unit.PrivateName)
		assert.Contains(c, out, "Address: "+pods[0].Addr(IPv4).String()+"\n")
		assert.Contains(c, out, "Address: "+pods[0].Addr(IPv6).String()+"\n")
	})
}

func TestCrashingTemplateBacksOff(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	w := ArenaWorkload(1)
	w.Spec.Template.Spec.Containers[0].Command = []string{"sh", "-c", "exit 3"}
	ns.Create(w)
	awaitReadyReason(ns, w, "BackOff", "exit code 3")
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		require.NotNil(c, status.BackOff)
		assert.GreaterOrEqual(c, status.BackOff.Rounds, int32(3))
	})
	running := slices.DeleteFunc(ns.Units(t), func(u api.Unit) bool { return u.Spec.LastRun != nil })
	assert.LessOrEqual(t, len(running), 1)

	ns.Edit(w, func() { w.Spec.Template.Spec.Containers[0].Command = nil })
	pod := ns.AwaitPool(w)[0]
	assert.Nil(t, w.Status.BackOff)
	pod.Signal("shutdown", "")
	awaitGone(ns, pod.Name, &api.Unit{})
	awaitGone(ns, pod.Name, &corev1.Pod{})
	assert.Len(t, ns.AwaitPool(w), 1)
}

func TestWorkloadSaysWhyItHasNoPods(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	Cluster(t, "kubectl", "label", "namespace", ns.Name, "pod-security.kubernetes.io/enforce=baseline")
	w := ArenaWorkload(1, "-ready=false")
	w.Spec.Template.Labels = map[string]string{"build": "1"}
	quota := createQuota(ns, "count/units.zaroz.dev", 0)
	ns.Create(w)
	awaitReadyReason(ns, w, "FailedCreate", "quota")
	ns.Delete(quota)
	awaitReadyReason(ns, w, "FailedCreate", "hostPath")
	ns.Edit(w, func() { w.Spec.Template.Labels["build"] = "2" })
	Eventually(t, func(c *assert.CollectT) {
		units := ns.Units(c)
		require.NotEmpty(c, units) // The old Unit may go before the new one comes.
		assert.Equal(c, "2", units[0].Labels["build"])
	})
	Cluster(t, "kubectl", "label", "namespace", ns.Name, "pod-security.kubernetes.io/enforce-")
	awaitReadyReason(ns, w, "WaitingForReady", "readiness: pod")
	ns.Edit(w, func() { w.Spec.Template.Spec.NodeSelector = map[string]string{"disk": "none"} })
	awaitReadyReason(ns, w, "Unschedulable", "node affinity/selector")
}

func TestWrongManifestsAreRefused(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	const template = "template: {spec: {containers: [{name: a, image: a, ports: [{name: game, containerPort: 1}]}]}}"
	for _, c := range [][4]string{
		{"Workload", "ok", template + ", publicPorts: [game], idleTimeout: 1h30m", ""},
		{"Workload", "7up", template, "metadata.name"},
		{"Workload", "w", template + ", replicas: -1", "spec.replicas"},
		{"Workload", "w", template + ", readiness: probe", "spec.readiness"},
		{"Workload", "w", template + ", activity: players", `spec.activity: Unsupported value: "players": supported values: "signal", "traffic"`},
		{"Workload", "w", template + ", idleAction: sleep", "spec.idleAction"},
		{"Workload", "w", template + ", idleTimeout: 5 minutes", "such as 90s"},
		{"Workload", "w", template + ", drainTimeout: 99999999999h", "spec.drainTimeout"},
		{"Workload", "w", template + ", drainTimeout: -1s", "spec.drainTimeout"},
		{"Workload", "ok", template + ", drainTimeout: never, startTimeout: never, quietAfter: 2m, volumeRetention: delete", ""},
		{"Workload", "w", template + ", drainTimeout: forever", "or never"},
		{"Workload", "w", template + ", startTimeout: 0s", "write never"},
		{"Workload", "w", template + ", quietAfter: 10ms", "from 1s to 24h"},
		{"Workload", "w", template + ", volumeRetention: keep", "spec.volumeRetention"},
		{"Workload", "w", template + ", publicPorts: [gmae]", "spec.publicPorts: no container port in the template is named gmae"},
		{"Workload", "w", template + ", volumeClaimTemplates: [{spec: {}}]", "spec.volumeClaimTemplates"},
		{"Workload", "w", template + ", drainTimeout: 90", "as in 90s"},
		{"Workload", "w", "template: {spec: {containers: [{name: a, image: a, ports: [{containerPort: 1, protocol: TCPUDP}]}]}}", "list the port twice"},
		{"Workload", "w", "template: {}", "at least one container"},
		{"Workload", "w", "template: {spec: {containers: [{name: a}]}}", "needs an image"},
		{"Workload", "w", "template: {spec: {restartPolicy: Always, containers: [{name: a, image: a}]}}", "restartPolicy"},
		{"Workload", "w", template + ", replicas: 99999999999", "spec.replicas"},
		{"Allocation", "a", "workload: w, expires: '2030-01-01T00:00:00Z'", "spec.expires"},
		{"Unit", "u", "", "spec.workload"},
		{"Unit", "a.b", "workload: w", "metadata.name"},
		{"Allocation", "a", "", "spec.workload"},
		{"Allocation", "a", "workload: w, id: " + strings.Repeat("é", 65), "128 bytes"},
		{"Allocation", "a", "workload: w, selector: {matchExpressions: [{key: a, operator: Is}]}", "operator must be"},
	} {
		var object unstructured.Unstructured
		manifest := fmt.Sprintf("{apiVersion: zaroz.dev/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", c[0], c[1], c[2])
		require.NoError(t, yaml.Unmarshal([]byte(manifest), &object))
		if err := ns.Client.Create(t.Context(), &object, client.DryRunAll); c[3] == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c[3], manifest)
		}
	}
}

func TestUnreadableWorkloadStopsNoOther(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ns.CreateYAML(`{apiVersion: zaroz.dev/v1, kind: Workload, metadata: {name: odd},
  spec: {template: {spec: {priority: 99999999999, containers: [{name: a, image: a}]}}}}`)
	awaitReadyReason(ns, &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "odd"}}, "InvalidSpec", "priority")
	w := ArenaWorkload(1)
	ns.Create(w)
	ns.AwaitPool(w)
	assert.Len(t, ns.Units(t), 1)
}
