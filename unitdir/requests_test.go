package unitdir

import (
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/longpoll"
)

// poll starts a long-poll and returns once the server has its connection.
func (u *unit) poll(path string) <-chan reply {
	eventually(u.t, "earlier connections to end", func() bool { return u.socket.open.Load() == 0 })
	replies := make(chan reply, 1)
	go func() { replies <- u.try(http.MethodGet, path, "") }()
	eventually(u.t, "the poll to connect", func() bool { return u.socket.open.Load() == 1 })
	return replies
}

func TestRefusedRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"POST", "/accepting", "maybe", 400, `not "maybe"`},
		{"POST", "/accepting?value=false", "", 400, "as the body"},
		{"POST", "/ready", "false", 400, "ready cannot be false"},
		{"POST", "/accepting", strings.Repeat(" ", maxValue) + "false", 413, "1024 bytes"},
		{"GET", "/ready", "", 405, "POST"},
		{"DELETE", "/allocation", "", 405, "GET"},
		{"GET", "/../spent/ready", "", 404, "/user-data"},
		{"GET", "/allocation?wait=soon", "", 400, `not "soon"`},
		{"GET", "/allocation?wait=-1", "", 400, "seconds"},
		{"GET", "/state?wait=NaN", "", 400, "seconds"},
		{"GET", "/state?wait=%zz", "", 400, "query"},
		{"GET", "/allocation?after=x", "", 400, "generation"},
	} {
		r := u.call(c.method, c.path, c.body)
		require.Equal(t, c.status, r.status, c.path)
		var body struct{ Error, Message string }
		require.NoError(t, json.Unmarshal([]byte(r.body), &body))
		require.NotEmpty(t, body.Error)
		require.Contains(t, body.Message, c.says)
	}
	require.Equal(t, http.StatusAccepted, u.call("POST", "/players", "3").status)
	require.Contains(t, u.logged.String(), "name=players")
	require.Empty(t, u.history())
}

func TestAllocationPoll(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	start := time.Now()
	require.Equal(t, "null\n", u.call("GET", "/allocation?wait=0.1", "").body)
	require.GreaterOrEqual(t, time.Since(start), 100*time.Millisecond)

	first := u.poll("/allocation?wait=60")
	u.changeView(drain)
	u.changeView(allocate(1, `{"map":"harbor"}`))
	require.JSONEq(t, `{"id":"match","allocated_at":"2026-12-31T10:00:00Z","generation":1}`, (<-first).body)
	require.Contains(t, u.call("GET", "/allocation?wait=60", "").body, `"generation":1`, "a poll that starts late")
	require.Equal(t, "null\n", u.call("GET", "/allocation?wait=0.01&after=1", "").body)

	second := u.poll("/allocation?wait=60&after=1")
	u.changeView(release)
	u.changeView(allocate(2, ""))
	require.Contains(t, (<-second).body, `"generation":2`)
	require.Less(t, time.Since(start), longpoll.Max, "a poll ran into its timeout")
}

func TestStatePoll(t *testing.T) {
	t.Parallel()
	u, start := newUnit(t, nativeWatcher(t)), time.Now()
	require.JSONEq(t, `{"draining":false}`, u.call("GET", "/state?wait=0.01", "").body)
	waiting := u.poll("/state?wait=60")
	u.changeView(allocate(1, ""))
	u.changeView(drain)
	require.JSONEq(t, `{"draining":true,"reason":"replace"}`, (<-waiting).body)
	require.Contains(t, u.call("GET", "/state?wait=60", "").body, "replace")
	require.Less(t, time.Since(start), longpoll.Max, "a poll ran into its timeout")
}

func TestUnreachableRegion(t *testing.T) {
	t.Parallel()
	u, start := newUnit(t, nativeWatcher(t)), time.Now()
	waiting := u.poll("/allocation?wait=60")
	u.SetReachable(false)
	for _, r := range []reply{<-waiting, u.call("GET", "/allocation", "")} {
		require.Equal(t, http.StatusServiceUnavailable, r.status)
		require.Equal(t, "1", r.header.Get("Retry-After"))
		require.Contains(t, r.body, `"error":"region-unreachable"`)
	}
	require.Less(t, time.Since(start), longpoll.Max, "a poll ran into its timeout")
	u.send(ready, "")
	for _, path := range []string{"/unit", "/user-data", "/state"} {
		require.Equal(t, http.StatusOK, u.call("GET", path, "").status)
	}
	u.changeView(allocate(1, ""))
	require.Equal(t, http.StatusOK, u.call("GET", "/allocation", "").status)
	u.changeView(release)
	u.SetReachable(true)
	require.Equal(t, "null\n", u.call("GET", "/allocation", "").body)
}

func TestDeadline(t *testing.T) {
	u := newUnit(t, nativeWatcher(t))
	deadline := func() string { return u.call("GET", "/deadline", "").body }
	require.JSONEq(t, `{"deadline": null}`, deadline())
	u.changeView(drain)
	require.JSONEq(t, `{"deadline": null}`, deadline(), "the drain has no timeout")

	node := u.watchWithNode(fileNames...)
	u.changeView(func(v *View) { v.Deadline = time.Date(2026, 12, 31, 12, 0, 0, 999e6, time.FixedZone("", 3600)) })
	require.JSONEq(t, `{"deadline": "2026-12-31T11:00:00Z"}`, deadline())
	require.Empty(t, node.callbacks())
	u.changeView(func(v *View) { v.Drain = "" })
	require.JSONEq(t, `{"deadline": null}`, deadline())
}

func TestWaitingForUserData(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	u.changeView(allocate(1, `["ann"]`))
	before, err := os.Stat(u.path(allocationFile))
	require.NoError(t, err)
	first := u.call("GET", "/user-data?wait=0.01", "")
	require.Equal(t, "[\"ann\"]\n", first.body, "a wait that ends gives what there is")

	u.client.Timeout = 50 * time.Second             // No call below may last for its whole wait.
	u.header = http.Header{"If-None-Match": {`""`}} // curl sends this until it has saved a tag.
	require.Equal(t, first.body, u.call("GET", "/user-data?wait=60", "").body)

	u.header = http.Header{"If-None-Match": first.header.Values("ETag")}
	require.Equal(t, http.StatusNotModified, u.call("GET", "/user-data?wait=0.01", "").status)
	waiting := make(chan reply)
	go func() { waiting <- u.try("GET", "/user-data?wait=60", "") }()
	u.changeView(drain)
	u.changeView(allocate(1, `["ann","bob"]`))
	for _, r := range []reply{<-waiting, u.call("GET", "/user-data?wait=60", "")} {
		require.Equal(t, "[\"ann\",\"bob\"]\n", r.body, "a change between two calls is not missed")
	}
	after, err := os.Stat(u.path(allocationFile))
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after), "a new roster is no new match")

	// Without the header, only a change after the request counts, and this cannot know when that has arrived.
	u.header = nil
	go func() { waiting <- u.try("GET", "/user-data?wait=60", "") }()
	for i := 0; ; i++ {
		u.changeView(allocate(1, strconv.Itoa(i)))
		select {
		case r := <-waiting:
			require.Regexp(t, `^\d+\n$`, r.body)
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}
