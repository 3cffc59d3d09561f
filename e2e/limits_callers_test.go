//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// floodWithCallers has many callers wait for a unit of an empty pool. Each repeats a refused call after a second. It
// calls during once the first caller has been refused, and stops the callers when during returns. It returns how often
// each error came.
func floodWithCallers(t *testing.T, m Matchmaker, callers int, userData string, during func()) map[string]int {
	ctx, stop := context.WithCancel(t.Context())
	var mu sync.Mutex
	var all sync.WaitGroup
	defer all.Wait()
	defer stop()
	refusals, refused := map[string]int{}, make(chan struct{})
	announce := sync.OnceFunc(func() { close(refused) })
	for i := range callers {
		all.Go(func() {
			for ctx.Err() == nil {
				reply, err := m.Via(i).Try(ctx, http.MethodPost, "/workloads/arena/allocations?wait=30", fmt.Sprintf(`{"id": "match-%d", "user_data": %s}`, i, userData))
				if ctx.Err() != nil {
					return
				}
				announce()
				mu.Lock()
				if refusals[reply.Error]++; refusals[reply.Error] == 1 {
					assert.NoError(t, err)
					assert.NotEmpty(t, reply.Header.Get("Retry-After"), reply.Body)
				}
				mu.Unlock()
				time.Sleep(time.Second)
			}
		})
	}
	<-refused
	during()
	stop()
	all.Wait()
	return refusals
}

func TestExcessCallersAreRefusedAndOthersServed(t *testing.T) {
	ns, other := NewNamespace(t), NewNamespace(t)
	ns.Create(ArenaWorkload(0))
	m, neighbour := ns.Matchmaker(), other.Matchmaker()
	other.StartUnits(ArenaPod("unit", 1))
	transitions := func() int32 { return *controllerLease(t).LeaseTransitions }
	creates := func() float64 { return requestsSoFar(t, Labels{"resource": {"allocations"}, "verb": {"POST"}}) }
	play := func() {
		for i := range 4 {
			neighbour.Via(i).Allocate(fmt.Sprint("match-", i), "")
			neighbour.Via(i).Call(http.StatusNoContent, http.MethodDelete, fmt.Sprint("/allocations/match-", i), "")
			m.Via(i).Call(http.StatusNotFound, http.MethodDelete, "/allocations/none", "")
		}
	}
	play()
	transitionsBefore := transitions()

	for _, c := range []struct {
		callers  int
		userData string
	}{{2000, "1"}, {1500, `"` + strings.Repeat("x", api.MaxUserData-2) + `"`}} {
		createsBefore, began := creates(), time.Now()
		refusals := floodWithCallers(t, m, c.callers, c.userData, play)
		t.Logf("%d callers: %v in %v", c.callers, refusals, time.Since(began))
		assert.NotZero(t, refusals["rate-limited"])
		assert.Zero(t, refusals["region-unreachable"])
		// Each replica lets 256 callers start to wait at once, and 20 more a second.
		assert.LessOrEqual(t, creates()-createsBefore, 2*(256+20*time.Since(began).Seconds())+4)
		Eventually(t, func(c *assert.CollectT) {
			var left api.AllocationList
			require.NoError(c, ns.Client.List(t.Context(), &left, client.Limit(1)))
			assert.Zero(c, len(left.Items))
		}, "the callers leave nothing behind")
	}
	assert.Equal(t, transitionsBefore, transitions(), "the Lease changed hands")
	for _, controller := range ns.Controllers() {
		status, err := controller.Process().NewStatus()
		require.NoError(t, err)
		peak := float64(status.VmHWM) / (1 << 20)
		t.Logf("%s took at most %.0f MiB", controller.Name, peak)
		assert.Less(t, peak, float64(controller.Spec.Containers[0].Resources.Requests.Memory().Value()>>20))
	}
}

func TestUnfinishedRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, controller := ns.Matchmaker(), ns.Controllers()[0]
	allocate := "POST /v1/namespaces/" + ns.Name + "/workloads/arena/allocations HTTP/1.1\r\n"
	var all sync.WaitGroup
	defer all.Wait()
	for name, c := range map[string]struct {
		port uint16
		head string
	}{
		"with a token":    {8443, allocate + "Authorization: Bearer " + m.Token + "\r\n"},
		"without a token": {8443, allocate},
		"on no path":      {8443, "POST / HTTP/1.1\r\n"},
		"for health":      {8080, "GET /healthz HTTP/1.1\r\n"},
	} {
		conn, err := ControlPlane.DialContext(t.Context(), "tcp", netip.AddrPortFrom(controller.Addr(IPv4), c.port).String())
		require.NoError(t, err)
		if c.port == 8443 {
			conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
		}
		all.Go(func() {
			defer conn.Close()
			assert.NoError(t, conn.SetDeadline(time.Now().Add(WaitTimeout)))
			_, err := io.WriteString(conn, c.head+"Host: zaroz\r\nContent-Length: 100\r\n\r\n{")
			assert.NoError(t, err)
			_, err = io.ReadAll(conn)
			assert.NotErrorIs(t, err, os.ErrDeadlineExceeded, name)
		})
	}
	// A complete request may wait for longer than the time that an incomplete one is given.
	ns.Create(ArenaWorkload(0))
	assert.Equal(t, "no-capacity", m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations?wait=12", "").Error)
}

func TestOurRequestsHavePriorityLevelsOfTheirOwn(t *testing.T) {
	t.Parallel()
	levels, err := Clientset.FlowcontrolV1().PriorityLevelConfigurations().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	names := map[string]string{}
	for _, level := range levels.Items {
		names[string(level.UID)] = level.Name
	}
	const unit = "/apis/zaroz.dev/v1/namespaces/default/units"
	for _, c := range []struct{ account, call, level string }{
		{api.AgentName, "GET " + unit + "?limit=1", "zaroz-watches"},
		{api.AgentName, "GET /api/v1/pods?limit=1", "zaroz-watches"},
		{api.AgentName, "PATCH " + unit + "/none/status", "zaroz-agents"},
		{api.AgentName, "GET /livez", "exempt"},
		{api.ControllerName, "GET /apis/zaroz.dev/v1/units?limit=1", "zaroz-watches"},
		{api.ControllerName, "PATCH " + unit + "/none", "zaroz-controller"},
		{api.ControllerName, "GET /apis/coordination.k8s.io/v1/namespaces/" + SystemNamespace + "/leases/" + api.ControllerName, "leader-election"},
	} {
		config := rest.CopyConfig(Config)
		config.Impersonate.UserName = "system:serviceaccount:" + SystemNamespace + ":" + c.account
		web, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		method, path, _ := strings.Cut(c.call, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, config.Host+path, nil)
		require.NoError(t, err)
		response, err := web.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, c.level, names[response.Header.Get("X-Kubernetes-PF-PriorityLevel-UID")], "%s: %s", c.account, c.call)
	}
}
