//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

// stepPause is longer than any write is held back, so that no two steps share one.
const stepPause = 6 * time.Second

// life is what each unit of a pool costs the API server.
type life struct {
	steps   []string
	writes  map[string]float64 // by step
	total   float64
	watches float64
}

// apiLoad counts Zaroz's writes in a pool unit's life, for this checkout and then for the last release. A unit that is
// alone pays by itself for each write of its Workload's status and of an EndpointSlice. Many share those.
func apiLoad(t *testing.T, s *testCluster) {
	const many, earlier = 20, "the last release"
	measure := func(name string) (alone, together life) {
		countOwnWrites(t)
		t.Run(name+", alone", func(t *testing.T) { alone = live(t, 1) })
		t.Run(name+", together", func(t *testing.T) { together = live(t, many) })
		require.False(t, t.Failed())
		return alone, together
	}
	alone, together := measure("now")
	e2e.ReplaceWithRelease(t)
	loadProbe(t)
	aloneBefore, togetherBefore := measure("released")

	s.addComparison("Zaroz's API writes in a unit's life with one match, alone in its pool", plain, alone.total, earlier, aloneBefore.total, atMost(0.5))
	s.addComparison(fmt.Sprintf("the same for each of %d units together", many), plain, together.total, earlier, togetherBefore.total, atMost(0.5))
	for _, step := range alone.steps {
		s.addComparison("alone, for "+step, plain, alone.writes[step], earlier, aloneBefore.writes[step], nil)
	}
	s.addComparison("watches for each unit", plain, together.watches, earlier, togetherBefore.watches, nil)
}

// live takes a pool's units through their lives, all of them in step.
func live(t *testing.T, units int) life {
	ns, pool := rowNamespace(t), probeWorkload("arena", 0, 0)
	ns.Create(pool)
	ns.Expose(e2e.ArenaService("arena"))
	m, l := ns.Matchmaker(), life{writes: map[string]float64{}}
	count := func(step string, do func()) float64 {
		before := readAPIRequests(t).ownWrites()
		do()
		time.Sleep(stepPause)
		l.steps, l.writes[step] = append(l.steps, step), (readAPIRequests(t).ownWrites()-before)/float64(units)
		require.Positive(t, l.writes[step], "no write is counted for %s", step)
		return l.writes[step]
	}
	var pods []*e2e.Pod
	signal := func(name, value string) {
		for _, pod := range pods {
			pod.Signal(name, value)
		}
	}
	time.Sleep(untilQuiet)

	watches := readAPIRequests(t).watches(unitKinds...)
	l.total += count("its start", func() {
		resize(t, ns, pool, int32(units))
		pods = ns.AwaitPool(pool)
		time.Sleep(untilQuiet)
	})
	l.watches = (readAPIRequests(t).watches(unitKinds...) - watches) / float64(units)
	l.total += count("an allocation", func() {
		for i := range units {
			allocate(t, m.Via(i), fmt.Sprint("match-", i))
		}
	})
	l.total += count("busy, and later idle", func() {
		signal("busy", "")
		time.Sleep(stepPause)
		signal("idle", "")
	})
	l.total += count("a release", func() {
		for i := range units {
			release(t, m.Via(i), fmt.Sprint("match-", i))
		}
	})
	count("being full for a while, which is not in the sum", func() {
		signal("accepting", "false")
		time.Sleep(stepPause)
		signal("accepting", "true")
	})
	l.total += count("its end", func() {
		resize(t, ns, pool, 0)
		e2e.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, ns.Units(c)) })
	})
	return l
}

// ownWritesSchema is a FlowSchema for the writes of Zaroz's two accounts, but for the Lease and the checks of callers.
// Of the API server's metrics, only those of such a schema tell one client from another.
const ownWritesSchema = "bench-own-writes"

func countOwnWrites(t *testing.T) {
	rules := flowcontrolv1.PolicyRulesWithSubjects{ResourceRules: []flowcontrolv1.ResourcePolicyRule{{
		Verbs: []string{"create", "update", "patch", "delete"}, APIGroups: []string{corev1.GroupName, discoveryv1.GroupName, api.GroupVersion.Group},
		Resources: []string{"*"}, Namespaces: []string{"*"}, ClusterScope: true,
	}}}
	for _, name := range []string{api.AgentName, api.ControllerName} {
		rules.Subjects = append(rules.Subjects, flowcontrolv1.Subject{
			Kind: flowcontrolv1.SubjectKindServiceAccount, ServiceAccount: &flowcontrolv1.ServiceAccountSubject{Namespace: e2e.SystemNamespace, Name: name},
		})
	}
	schema := &flowcontrolv1.FlowSchema{ObjectMeta: metav1.ObjectMeta{Name: ownWritesSchema}, Spec: flowcontrolv1.FlowSchemaSpec{
		PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: "workload-low"},
		MatchingPrecedence:         1000, Rules: []flowcontrolv1.PolicyRulesWithSubjects{rules},
	}}
	require.NoError(t, e2e.Kube.Create(t.Context(), schema))
	e2e.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, e2e.Kube.Get(t.Context(), client.ObjectKeyFromObject(schema), schema))
		assert.NotEmpty(c, schema.Status.Conditions)
	}, "the API server has taken the FlowSchema in")
}

// ownWrites includes the writes that were refused.
func (r apiRequests) ownWrites() float64 {
	return r.Sum("apiserver_flowcontrol_dispatched_requests_total", e2e.Labels{"flow_schema": {ownWritesSchema}})
}
