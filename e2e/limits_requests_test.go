//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// This test counts the refusals of the whole cluster, so it is not parallel.
func TestPoolUnderAQuotaStartsSlowlyAndBacksOff(t *testing.T) {
	ns := NewNamespace(t)
	quota := createQuota(ns, corev1.ResourcePods, 2)
	w := ArenaWorkload(1000)
	ns.Create(w)
	awaitReadyReason(ns, w, "FailedCreate", "exceeded quota")
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) { assert.EqualValues(c, 2, status.ReadyReplicas) })
	refusals := func() float64 {
		return requestsSoFar(t, Labels{"code": {"403"}, "resource": {"pods"}, "verb": {"POST"}})
	}
	before, since := refusals(), time.Now()
	time.Sleep(10 * time.Second)
	assert.LessOrEqual(t, refusals()-before, time.Since(since).Seconds()+10, "what earlier tests left may have a few pods refused too")
	assert.LessOrEqual(t, len(ns.Units(t)), 18)

	ns.Edit(w, func() { w.Spec.Replicas = new(int32(4)) })
	ns.Delete(quota)
	assert.Len(t, ns.AwaitPool(w), 4)
}

func TestEditOfAWorkloadLeavesItsStoppedUnitsAlone(t *testing.T) {
	const stopped = 60
	ns, w := NewNamespace(t), ArenaWorkload(0)
	ns.Create(w)
	for i := range stopped {
		ns.Create(&api.Unit{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("world-", i)}, Spec: api.UnitSpec{Workload: w.Name, Stopped: true}})
	}
	for i := range stopped {
		awaitUnitPhase(ns, fmt.Sprint("world-", i), api.PhaseStopped)
	}
	awaitGone(ns, "world-0", &corev1.Pod{}) // This is such a lookup, so the count is not zero.
	lookups := func() float64 {
		return requestsSoFar(t, Labels{"code": {"404"}, "resource": {"pods"}, "verb": {"GET"}})
	}
	before := lookups()
	// A pool unit's start goes through the same work queue, behind the stopped units.
	ns.Edit(w, func() { w.Spec.Replicas = new(int32(1)) })
	ns.AwaitPool(w)
	assert.Less(t, lookups()-before, stopped/2.0)
}

func TestUnitWithLargeUserDataLimitsItsWrites(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(1)
	ns.Create(w)
	pod := ns.AwaitPool(w)[0]
	const userDataSize = 60 << 10
	userData, unit := `"`+strings.Repeat("x", userDataSize)+`"`, pod.AwaitReason("")
	ns.Edit(unit, func() { unit.Spec.Text = userData })
	since := time.Now()
	m.Allocate("match", `, "user_data": `+userData)
	allocated := awaitAllocation(ns, "match", api.Allocated)
	changes, err := Kube.Watch(t.Context(), &api.UnitList{}, client.InNamespace(ns.Name))
	require.NoError(t, err)
	var versions int
	var watching sync.WaitGroup
	watching.Go(func() {
		for range changes.ResultChan() {
			versions++
		}
	})
	for i := range 80 {
		pod.Signal("accepting", strconv.FormatBool(i%2 == 0))
		time.Sleep(100 * time.Millisecond)
	}
	pod.AwaitReason(api.ReasonNotAccepting)
	changes.Stop()
	watching.Wait()
	assert.Greater(t, versions, 1, "the watch has seen writes")
	// The bound is that of docs/security.md. Three versions are not counted, for the watch's first and last events.
	assert.LessOrEqual(t, float64((versions-3)*userDataSize), (512+256+8*time.Since(since).Seconds())*1024)
	assert.Equal(t, allocated.ResourceVersion, awaitAllocation(ns, "match", api.Allocated).ResourceVersion, "no signal writes the Allocation")
}

func TestPolicyThatLabelsUnitsDoesNoHarm(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	var calls atomic.Int32
	hook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if assert.NoError(t, json.NewDecoder(r.Body).Decode(&review)) {
			calls.Add(1)
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
				Patch: []byte(`[{"op": "add", "path": "/metadata/labels/cost-centre", "value": "games"}]`),
			}
			assert.NoError(t, json.NewEncoder(w).Encode(review))
		}
	}))
	require.NoError(t, hook.Listener.Close())
	var err error
	hook.Listener, err = ControlPlane.ListenConfig().Listen(t.Context(), "tcp4", "127.0.0.1:0")
	require.NoError(t, err)
	hook.StartTLS()
	t.Cleanup(hook.Close)
	policy := &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}, Webhooks: []registrationv1.MutatingWebhook{{
		Name: "labels.example.com", SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		ClientConfig:      registrationv1.WebhookClientConfig{URL: &hook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: ns.Name}},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule:       registrationv1.Rule{APIGroups: []string{"zaroz.dev"}, APIVersions: []string{"v1"}, Resources: []string{"units"}},
		}},
	}}}
	require.NoError(t, Kube.Create(t.Context(), policy))
	t.Cleanup(func() { assert.NoError(t, Kube.Delete(context.Background(), policy)) })
	Eventually(t, func(c *assert.CollectT) {
		probe := &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{"a": "b"}}, Spec: api.UnitSpec{Workload: "arena"}}
		require.NoError(c, ns.Client.Create(t.Context(), probe, client.DryRunAll))
		assert.Contains(c, probe.Labels, "cost-centre")
	}, "the policy is in force")

	before, pod := calls.Load(), ns.StartUnits(ArenaPod("unit", 1))[0]
	ns.Edit(pod.Pod, func() { pod.Labels["mode"] = "duel" })
	pod.Signal("accepting", "false")
	pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) {
		assert.Equal(c, map[string]string{api.WorkloadLabel: "arena", "mode": "duel", "cost-centre": "games"}, u.Labels)
		assert.False(c, u.Status.Accepting)
	})
	assert.Less(t, calls.Load()-before, int32(10))
}
