//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// writeSignal signals by file, which needs no agent.
func writeSignal(t *testing.T, p *Pod, name, value string) {
	t.Helper()
	require.NoError(t, os.WriteFile(p.Path("signals/"+name), []byte(value), 0o644))
}

// mustGet makes a GET request on the unit's socket, requires the given status, and returns the body.
func mustGet(c require.TestingT, p *Pod, path string, want int) string {
	status, body, err := p.Call(http.MethodGet, path, "")
	require.NoError(c, err)
	require.Equal(c, want, status, body)
	return body
}

// allocateUnit allocates one unit by its key, and returns its allocation.json.
func allocateUnit(t *testing.T, ns *Namespace, p *Pod, id string) string {
	t.Helper()
	ns.Create(&api.Allocation{
		ObjectMeta: metav1.ObjectMeta{Name: id},
		Spec:       api.AllocationSpec{Workload: "arena", Key: p.Name, UserData: api.UserData{Text: `{"players":["<a>"]}`}},
	})
	awaitAllocationFile(p, id)
	return p.Read(t, "allocation.json")
}

// snapshotFiles returns a function that asserts that none of the unit's four files has been touched since.
func snapshotFiles(t *testing.T, p *Pod) (unchanged func()) {
	stamps := func() (all []any) {
		for _, name := range []string{"unit.json", "user-data.json", "allocation.json", "state.json"} {
			var st unix.Stat_t
			require.NoError(t, unix.Stat(p.Path(name), &st))
			all = append(all, name, st.Ino, st.Ctim)
		}
		return all
	}
	before := stamps()
	return func() { t.Helper(); assert.Equal(t, before, stamps()) }
}

// acceptAgain has a full unit accept again, and waits until the EndpointSlices show it. The reports of two units can
// overtake each other, so other nodes might otherwise see both this unit and the next one as full.
func acceptAgain(ns *Namespace, full *Pod) {
	ns.t.Helper()
	awaitEndpoint(ns, full.Name, false)
	full.Signal("accepting", "true")
	awaitEndpoint(ns, full.Name, true)
}

// evict asks once for the pod's eviction. By default the client would repeat a refused request ten times, 10 s apart.
func evict(pod *Pod, options *metav1.DeleteOptions) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}
	return Clientset.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(pod.t.Context()).Error()
}

// tryEviction returns the API server's answer to an eviction, and leaves the pod alone.
func tryEviction(pod *Pod) error {
	return evict(pod, &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
}
