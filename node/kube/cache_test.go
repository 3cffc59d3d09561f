package kube

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
)

// apiCall is a request that waits for the test to answer it.
type apiCall struct {
	*http.Request
	http.ResponseWriter
	end func()
	// sending keeps the handler from returning in the middle of a send, should the agent hang up.
	sending *sync.Mutex
}

func (c apiCall) send(format string, args ...any) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_, _ = fmt.Fprintf(c.ResponseWriter, format+"\n", args...)
	c.ResponseWriter.(http.Flusher).Flush()
}

// scriptedAPI returns a client whose API server is the test, and a function that waits for its next request.
func scriptedAPI(t *testing.T) (c *Client, next func() apiCall) {
	calls := make(chan apiCall)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, end := context.WithCancel(r.Context())
		defer end()
		defer context.AfterFunc(t.Context(), end)() // A request that a failed test never answers must not hang it.
		w.Header().Set("Content-Type", "application/json")
		sending := new(sync.Mutex)
		select {
		case calls <- apiCall{r, w, end, sending}:
			<-ctx.Done()
		case <-ctx.Done():
		}
		sending.Lock()
		defer sending.Unlock()
	}))
	t.Cleanup(server.Close)
	c, err := NewClient(t.Context(), &rest.Config{Host: server.URL}, "n1", nil, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return c, func() apiCall {
		select {
		case call := <-calls:
			return call
		case <-time.After(time.Minute):
			require.FailNow(t, "the agent has stopped asking")
			return apiCall{}
		}
	}
}

func TestUnitWatchResumesWhereItWasCutOff(t *testing.T) {
	t.Parallel()
	c, next := scriptedAPI(t)
	r := NewReporter(c, NewUnits(c), NewAllocations(c), nil, record.Pod{Namespace: "games", Name: "arena-0"}, notify.New())
	r.startOwnWatch(t.Context())
	t.Cleanup(r.Close)

	list := func(version string) {
		call := next()
		require.Empty(t, call.URL.Query().Get("watch"))
		call.send(`{"apiVersion": "zaroz.dev/v1", "kind": "UnitList", "metadata": {"resourceVersion": %q}}`, version)
		call.end()
	}
	watchFrom := func(version string) apiCall {
		call := next()
		require.Equal(t, "true", call.URL.Query().Get("watch"), "the agent lists anew")
		require.Equal(t, version, call.URL.Query().Get("resourceVersion"))
		return call
	}
	list("10")
	call := watchFrom("10")
	call.send(`{"type": "ADDED", "object": {"apiVersion": "zaroz.dev/v1", "kind": "Unit", "metadata": {"uid": "u1", "resourceVersion": "11"}}}`)
	require.Eventually(t, func() bool { return len(r.own.Snapshot()) == 1 }, time.Minute, time.Millisecond)
	c.CloseConnections()

	call = watchFrom("11")
	call.WriteHeader(http.StatusTooManyRequests)
	call.end()

	call = watchFrom("11")
	require.Equal(t, "true", call.URL.Query().Get("allowWatchBookmarks"))
	call.send(`{"type": "BOOKMARK", "object": {"apiVersion": "zaroz.dev/v1", "kind": "Unit", "metadata": {"resourceVersion": "50"}}}`)
	call.end()

	call = watchFrom("50")
	require.Len(t, r.own.Snapshot(), 1, "a bookmark is no Unit")
	call.send(`{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 410, "reason": "Expired"}}`)
	call.end()

	list("90")
	call = watchFrom("90")
	require.Empty(t, r.own.Snapshot())
	call.WriteHeader(http.StatusGone)
	call.end()
	list("95")
}

func TestCacheNotifiesOnlyIfWhatItKeepsHasChanged(t *testing.T) {
	changed := notify.New()
	s := store[*corev1.Service, []corev1.ServicePort]{&Cache[*corev1.Service, []corev1.ServicePort]{
		keep: func(s *corev1.Service) []corev1.ServicePort { return s.Spec.Ports }, changed: changed,
	}}
	notifies := func(err error) bool {
		require.NoError(t, err)
		if len(changed) == 0 {
			return false
		}
		<-changed
		return true
	}
	service := &corev1.Service{}
	require.True(t, notifies(s.Replace(nil, "")))
	require.True(t, notifies(s.Add(service)), "a new object counts even if nothing is kept of it")
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "203.0.113.7"}}
	require.False(t, notifies(s.Update(service)))
	service.Spec.Ports = []corev1.ServicePort{{NodePort: 30000}}
	require.True(t, notifies(s.Update(service)))
	require.False(t, notifies(s.Update(service.DeepCopy())))
	require.True(t, notifies(s.Delete(service)))
}
