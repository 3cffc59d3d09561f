package platform

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
)

// requireKstatus checks what the library of Flux and Helm makes of the Workload, and which of its conditions exist.
func (f *fixture) requireKstatus(want kstatus.Status, conditions ...string) {
	f.t.Helper()
	w := &unstructured.Unstructured{}
	w.SetGroupVersionKind(api.GroupVersion.WithKind("Workload"))
	require.NoError(f.t, f.admin.Get(f.ctx, f.key("arena"), w))
	result, err := kstatus.Compute(w)
	require.NoError(f.t, err)
	require.Equal(f.t, want, result.Status, result.Message)
	var present []string
	for _, kind := range []string{api.ConditionReconciling, api.ConditionStalled} {
		if meta.FindStatusCondition(f.workload().Status.Conditions, kind) != nil {
			present = append(present, kind)
		}
	}
	require.Equal(f.t, conditions, present)
}

func TestKstatusFollowsAWorkloadsLife(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("replicas: 2, " + template)
	f.requireKstatus(kstatus.InProgressStatus) // The controller has not seen it yet.
	f.converge()
	f.requireKstatus(kstatus.InProgressStatus, api.ConditionReconciling)
	f.startUnits()
	f.requireKstatus(kstatus.CurrentStatus)

	f.clock.Step(time.Hour)
	f.deploy("game:2")
	f.requireKstatus(kstatus.InProgressStatus)
	f.startUnits()
	f.requireKstatus(kstatus.InProgressStatus, api.ConditionReconciling)
	f.exit(f.running("game:2")[0], 3)
	f.converge()
	f.requireKstatus(kstatus.FailedStatus, api.ConditionStalled)

	f.patch(f.workload(), "spec: {rollout: {maxSurge: 2}}")
	f.deploy("game:3")
	f.requireKstatus(kstatus.InProgressStatus, api.ConditionStalled) // The failure is that of the last spec.
	f.converge()
	f.finishDrains()
	f.startUnits()
	f.clock.Step(10 * time.Second)
	f.converge()
	require.Len(t, f.drains(), 2)
	f.giveNotices()
	f.converge()
	f.requireKstatus(kstatus.CurrentStatus) // Nobody waits for the old matches.

	require.NoError(t, f.admin.Delete(f.ctx, f.workload()))
	f.converge()
	f.requireKstatus(kstatus.TerminatingStatus)
}

func TestKstatusFailsASpecThatCannotWork(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("userDataJSON: 'no JSON', " + template)
	f.converge()
	f.requireKstatus(kstatus.FailedStatus, api.ConditionStalled)
	f.patch(f.workload(), "spec: {userDataJSON: '1'}")
	f.startUnits()
	f.requireKstatus(kstatus.CurrentStatus)
}

func TestHelmWaitsForAWorkload(t *testing.T) {
	f, c := newFixture(t), testenv.SharedCluster(t)
	chart := f.writeFiles(map[string][]byte{
		"Chart.yaml":           []byte("{apiVersion: v2, name: game, version: 1.0.0}"),
		"templates/arena.yaml": []byte("apiVersion: zaroz.dev/v1\nkind: Workload\nmetadata: {name: arena}\nspec: {" + template + "}"),
	})
	helm := func(timeout time.Duration) error {
		_, err := c.Try("helm", "upgrade", "--install", "game", chart, "--namespace", f.namespace, "--wait", "--timeout", timeout.String())
		return err
	}
	require.ErrorContains(t, helm(time.Second), "deadline exceeded")
	f.startUnits()
	require.NoError(t, helm(hangTimeout))
}

// repository has what a studio would keep in Git, spelled as people do, and with defaults left out inside lists.
const repository = `
apiVersion: zaroz.dev/v1
kind: Workload
metadata:
  name: arena
  labels: {app.kubernetes.io/instance: games}
  annotations: {team: arena}
spec:
  idleTimeout: 90s
  quietAfter: 2m
  publicPorts: [game]
  userData: {map: dust, ratio: 1.0}
  volumeClaimTemplates:
  - metadata: {name: save}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
  template:
    metadata: {labels: {mode: duel}}
    spec:
      containers:
      - name: server
        image: game
        ports: [{name: game, containerPort: 7777}]
        resources: {requests: {cpu: 0.5, memory: 0.5Gi}}
---
apiVersion: zaroz.dev/v1
kind: Unit
metadata:
  name: world
  labels: {owner: ana}
spec:
  workload: arena
  userData: {seed: 42}
---
apiVersion: v1
kind: Service
metadata:
  name: arena
  labels: {zaroz.dev/workload: arena}
spec:
  ports: [{port: 7777}]
`

func TestApplyingAgainChangesNothing(t *testing.T) {
	for _, serverSide := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(serverSide, func(t *testing.T) {
			f, c := newFixture(t), testenv.SharedCluster(t)
			file := filepath.Join(f.writeFiles(map[string][]byte{"games.yaml": []byte(repository)}), "games.yaml")
			kubectl := func(args ...string) string {
				return c.Run("kubectl", append(args, "--namespace", f.namespace, "--filename", file)...)
			}
			// Without --force-conflicts, a server-side apply fails if the controller has taken a field.
			applyAgain := func(after string) {
				versions := func() string { return kubectl("get", "--output=jsonpath={..metadata.resourceVersion}") }
				before := versions()
				require.Len(t, strings.Fields(before), 3)
				kubectl("apply", serverSide)
				require.Equal(t, before, versions(), after)
			}
			kubectl("apply", serverSide)
			f.startUnits()
			_, err := f.reconcile("endpoints", "arena")
			require.NoError(t, err)
			require.Len(t, f.pods(), 2)
			applyAgain("the units have started")

			scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 3}}
			require.NoError(t, testenv.Client(t).SubResource("scale").Update(f.ctx, f.workload(), client.WithSubResourceBody(scale)))
			f.startUnits()
			applyAgain("an autoscaler has set replicas")
			require.Len(t, f.pods(), 4)

			for _, pod := range f.pods() {
				f.exit(pod, 0)
			}
			f.converge()
			require.True(t, f.unit("world").Spec.Stopped)
			applyAgain("every program has ended")
		})
	}
}
