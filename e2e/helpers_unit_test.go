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

func answers(c require.TestingT, p *Pod, path string, want int) string {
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
		Spec:       api.AllocationSpec{Workload: "arena", Key: p.Name, UserData: api.UserData{Text: `{"roster":["<a>"]}`}},
	})
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, p.Read(c, "allocation.json"), id) })
	return p.Read(t, "allocation.json")
}

// stampFiles returns a check that none of the unit's four files has been touched.
func stampFiles(t *testing.T, p *Pod) (unchanged func()) {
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

// reopen has a full unit accept again, and waits until the slices say so. Two units' news can overtake
// each other, so other nodes might otherwise see this unit and the next one full at once.
func reopen(ns *Namespace, full *Pod) {
	ns.t.Helper()
	awaitEndpoint(ns, full.Name, false)
	full.Signal("accepting", "true")
	awaitEndpoint(ns, full.Name, true)
}

func tryEviction(ns *Namespace, pod *Pod) error {
	eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
	// The server asks for a retry after 10 s when it refuses, and the client would obey ten times.
	eviction.ObjectMeta = metav1.ObjectMeta{Namespace: ns.Name, Name: pod.Name}
	return Clientset.CoreV1().RESTClient().Post().Namespace(ns.Name).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ns.t.Context()).Error()
}
