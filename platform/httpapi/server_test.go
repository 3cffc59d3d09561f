package httpapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/apihealth"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
)

// fixedAllocator gives every request the same result.
type fixedAllocator struct {
	allocator
	err                 error
	requested, released []string
}

func (*fixedAllocator) Known(cluster.Key) bool { return true }

func (f *fixedAllocator) Request(_ context.Context, want *api.Allocation, _ time.Duration, _ <-chan struct{}) (*api.Allocation, error) {
	f.requested = append(f.requested, want.ID())
	if f.err != nil {
		return nil, f.err
	}
	return want, nil
}

func (f *fixedAllocator) Release(_ context.Context, al *api.Allocation) error {
	f.released = append(f.released, al.ID())
	return nil
}

func (*fixedAllocator) AwaitBusy(context.Context, *api.Allocation, time.Duration, <-chan struct{}) error {
	return allocation.ErrEnded
}

func TestMatchThatEndsWhileItsMapLoadsCanBeAskedForAgain(t *testing.T) {
	s := &Server{cluster: &cluster.Cluster{Clock: clock.RealClock{}}, allocator: &fixedAllocator{}}
	for _, body := range []string{"", `{"id": "known"}`} {
		_, _, err := s.allocate(t.Context(), &call{Request: httptest.NewRequest(http.MethodPost, "/?until=busy", nil), body: []byte(body)})
		assert.Equal(t, http.StatusServiceUnavailable, classify(t.Context(), err).status)
		assert.ErrorIs(t, err, allocation.ErrEndedEarly)
	}
}

func TestCallWithoutIDLeaksNoUnit(t *testing.T) {
	allocate := func(ctx context.Context, f *fixedAllocator, body string) error {
		c := &call{Request: httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil), body: []byte(body)}
		_, _, err := (&Server{allocator: f}).allocate(t.Context(), c)
		return err
	}
	gone, leave := context.WithCancel(t.Context())
	leave()

	f := &fixedAllocator{}
	require.NoError(t, allocate(gone, f, `{"id": "known"}`))
	require.Error(t, allocate(gone, f, ""))
	require.NoError(t, allocate(t.Context(), f, ""))
	assert.Equal(t, f.requested[1:2], f.released)

	f = &fixedAllocator{err: apihealth.ErrUnreachable}
	refusal := classify(t.Context(), allocate(t.Context(), f, ""))
	assert.Equal(t, http.StatusServiceUnavailable, refusal.status)
	assert.Contains(t, refusal.Message, f.requested[0])
	assert.NotContains(t, refusal.Message, "safe")
	assert.Contains(t, classify(t.Context(), allocate(t.Context(), f, `{"id": "known"}`)).Message, "safe")
}

func TestIDsInPathsAreTakenAsWritten(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc(prefix+"/allocations/{id...}", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.PathValue("id")) })
	for path, id := range map[string]string{".": ".", "..": "..", "%2E%2E": "..", "a//b": "a//b", "a/../b": "a/../b", "%2F": "/", "a%20%C3%BC/": "a ü/"} {
		recorder := httptest.NewRecorder()
		literalIDs(mux).ServeHTTP(recorder, httptest.NewRequest(http.MethodDelete, "/v1/namespaces/n/allocations/"+path, nil))
		assert.Equal(t, id, recorder.Body.String())
	}
}

func TestBodiesCountAsCalls(t *testing.T) {
	for _, announced := range []bool{true, false} {
		s := &Server{calls: limit.NewShares(2 * maxCalls), callRates: limit.NewRates(0, callBurst)}
		admit := func(namespace string) error {
			r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(strings.Repeat(" ", api.MaxUserData+100)))
			if !announced {
				r.ContentLength = -1
			}
			return s.admit(&call{Request: r, namespace: namespace}, route{})
		}
		for range 102 {
			require.NoError(t, admit("busy"))
		}
		assert.ErrorContains(t, admit("busy"), "too many")
		assert.NoError(t, admit("other"))
	}
}

func TestBadTokensCostFewReviews(t *testing.T) {
	var reviews atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reviews.Add(1)
		if !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer good") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"status": {"allowed": true}}`)
	}))
	defer server.Close()
	a, err := newAccess(&rest.Config{Host: server.URL, QPS: -1}, clock.RealClock{})
	require.NoError(t, err)
	a.byAddress = limit.NewRates(0, 10)
	status := func(address, token, name string) int {
		if err := a.check(t.Context(), address, permission{token: token, name: name}); err != nil {
			return classify(t.Context(), err).status
		}
		return http.StatusOK
	}

	require.Equal(t, http.StatusOK, status("shared", "good", "a"))
	answers := map[int]int{}
	for i := range 100 {
		answers[status("shared", fmt.Sprint("bad-", i), "a")]++
	}
	assert.Equal(t, map[int]int{http.StatusUnauthorized: 9, http.StatusTooManyRequests: 91}, answers)
	assert.EqualValues(t, 10, reviews.Load())
	assert.Equal(t, http.StatusOK, status("shared", "good", "b"), "a known token from the same address")
	assert.Equal(t, http.StatusOK, status("other", "good and new", "a"), "a new token from elsewhere")
}
