//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// What the tests of failures share. None of them is parallel. They log how long each recovery took and
// judge only that it came, since the machine may be busy.

// timed is Eventually at a finer grain, and logs the time since start.
func timed(t *testing.T, what string, start time.Time, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 20*time.Millisecond, what)
	t.Logf("%s after %v", what, time.Since(start).Round(time.Millisecond))
}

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

func awaitSocket(t *testing.T, p *Pod) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) { answers(c, p, "/unit", http.StatusOK) }, "the socket of %s", p.Name)
}

// whileDead freezes an agent, calls meanwhile, and kills it. To its units it is gone from the start, and
// the kubelet cannot bring the next one early.
func whileDead(t *testing.T, agent *Pod, meanwhile func()) {
	t.Helper()
	pid := strconv.Itoa(agent.PID())
	agent.Node().Run(t, "kill", "-STOP", pid)
	defer agent.Node().Run(t, "kill", "-KILL", pid)
	meanwhile()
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
