package unitdir

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// patience bounds a wait for something that must happen. No test judges speed by it.
const patience = 30 * time.Second

func TestMain(m *testing.M) {
	if root := os.Getenv("UNITDIR_TEST_AGENT"); root != "" {
		runAgent(root)
	}
	flag.Parse()
	// Fuzzing needs no root, and its workers use descriptors that a new process would not have.
	if flag.Lookup("test.fuzz").Value.String() == "" {
		becomeRoot()
		// The tests mostly wait, so more of them can run at once than there are cores.
		if err := flag.Set("test.parallel", "48"); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// rounds returns how often a stress test repeats, without and with the build tag full.
func rounds(quick, long int) int {
	if full {
		return long
	}
	return quick
}

// delegated runs a test in a process of its own, in parallel with the others, and reports whether
// it did. In that process it reports false. It is for the slow tests that cannot share a process.
func delegated(t *testing.T) bool {
	if os.Getenv("UNITDIR_TEST_ALONE") != "" {
		return false
	}
	var output bytes.Buffer
	test := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	test.Env, test.Stdout, test.Stderr = append(os.Environ(), "UNITDIR_TEST_ALONE=1"), &output, &output
	require.NoError(t, test.Start()) // before any parallel test runs: see eachWatcher
	t.Parallel()
	require.NoError(t, test.Wait(), "%s", &output)
	require.Contains(t, output.String(), "--- PASS: "+t.Name())
	return true
}

func nativeWatcher(t testing.TB) *Watcher {
	w, err := NewWatcher(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

func portableWatcher(t testing.TB) *Watcher {
	log := slog.New(slog.DiscardHandler)
	events, err := newPortable(log)
	require.NoError(t, err)
	w := &Watcher{log: log, events: events}
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

// onTmpfs names the tests whose units get the agent's kind of file system.
const onTmpfs = "tmpfs"

var watchers = map[string]func(testing.TB) *Watcher{"native": nativeWatcher, onTmpfs: nativeWatcher, "fsnotify": portableWatcher}

// eachWatcher runs a test in parallel with each watcher. A test that starts a
// process must not be parallel: until its exec, the child would hold open the
// signal files that other tests are writing.
func eachWatcher(t *testing.T, test func(*testing.T, *Watcher)) {
	t.Parallel()
	for name, newWatcher := range watchers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWatcher(t))
		})
	}
}

type syncBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (s *syncBuffer) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.Write(p)
}

func (s *syncBuffer) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.String()
}

// unit plays both sides of a directory: the agent that records each Apply, and the program.
type unit struct {
	header http.Header // sent with each request
	*Dir
	t       testing.TB
	watcher *Watcher
	base    string
	view    View
	logged  syncBuffer
	client  *http.Client

	lock    sync.Mutex
	owned   Signals   // what Apply last got
	applied []Signals // what Apply has accepted
	hook    func(Signals) error
}

var errApply = errors.New("the map is full")

func failApply(Signals) error { return errApply }

func newUnit(t testing.TB, w *Watcher) *unit {
	if strings.Contains(t.Name(), onTmpfs) {
		return newUnitIn(t, w, tmpfs(t))
	}
	return newUnitIn(t, w, scratch(t))
}

// scratch is a folder that any user can enter, with a path short enough for a socket.
func scratch(t testing.TB) string {
	dir, err := os.MkdirTemp("", "unit")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func newUnitIn(t testing.TB, w *Watcher, root string) *unit {
	u := program(t, root)
	u.watcher, u.view = w, View{Unit: Unit{Key: "arena-1", Origin: "pod"}}
	u.start()
	t.Cleanup(u.stop)
	return u
}

// program is the program's side alone.
func program(t testing.TB, root string) *unit {
	u := &unit{t: t, base: root}
	u.client = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", u.path(socketName))
		},
	}}
	return u
}

// start opens the directory as a new agent would, from what went through JSON.
func (u *unit) start() {
	c := Config{Root: u.base, View: viaJSON(u.t, u.view), Apply: u.record, Log: slog.New(slog.NewTextHandler(&u.logged, nil))}
	u.owned = viaJSON(u.t, u.Signals())
	c.Signals = func() Signals {
		u.lock.Lock()
		defer u.lock.Unlock()
		return u.owned
	}
	d, err := u.watcher.Open(c)
	require.NoError(u.t, err)
	u.Dir = d
}

func (u *unit) stop() { require.NoError(u.t, u.Close()) }

func (u *unit) restart() {
	u.stop()
	u.start()
}

func viaJSON[T any](t testing.TB, in T) (out T) {
	text, err := json.Marshal(in)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &out))
	return out
}

func (u *unit) record(s Signals) error {
	u.lock.Lock()
	hook := u.hook
	u.owned = s
	u.lock.Unlock()
	if hook != nil {
		if err := hook(s); err != nil {
			return err
		}
	}
	u.lock.Lock()
	defer u.lock.Unlock()
	u.applied = append(u.applied, s)
	return nil
}

func (u *unit) onApply(hook func(Signals) error) {
	u.lock.Lock()
	defer u.lock.Unlock()
	u.hook = hook
}

// stall makes Apply hang. It returns once a ready is stuck in there.
func (u *unit) stall() (resume func()) {
	entered, resumed := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	u.onApply(func(Signals) error {
		enter()
		<-resumed
		return nil
	})
	resume = sync.OnceFunc(func() { close(resumed) })
	u.t.Cleanup(resume)
	u.write(ready, "")
	<-entered
	return resume
}

func (u *unit) history() []Signals {
	u.lock.Lock()
	defer u.lock.Unlock()
	return u.applied
}

// Signals returns the state that Apply last accepted, which is what a checkpoint would hold.
func (u *unit) Signals() Signals {
	if h := u.history(); len(h) > 0 {
		return h[len(h)-1]
	}
	return Signals{}
}

func (u *unit) changeView(edit func(*View)) {
	edit(&u.view)
	require.NoError(u.t, u.SetView(u.view))
}

func allocate(generation int64, userData string) func(*View) {
	return func(v *View) {
		v.Allocation = &Allocation{ID: "match", AllocatedAt: time.Date(2026, 12, 31, 10, 0, 0, 0, time.UTC), Generation: generation}
		v.UserData = json.RawMessage(userData)
	}
}

func release(v *View) { v.Allocation, v.UserData = nil, nil }

func drain(v *View) { v.Drain = "replace" }

func (u *unit) path(name string) string { return filepath.Join(u.base, Public, name) }

func (u *unit) signalPath(name string) string {
	return filepath.Join(u.base, Public, signalsName, name)
}

func (u *unit) write(name, value string) {
	require.NoError(u.t, os.WriteFile(u.signalPath(name), []byte(value), 0o644))
}

func (u *unit) read(name string) string {
	content, err := os.ReadFile(u.path(name))
	require.NoError(u.t, err)
	return string(content)
}

type reply struct {
	status int
	body   string
	header http.Header
	err    error
}

func (u *unit) try(method, path, body string) reply {
	request, err := http.NewRequest(method, "http://unit"+path, strings.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	maps.Copy(request.Header, u.header)
	response, err := u.client.Do(request)
	if err != nil {
		return reply{err: err}
	}
	text, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(text), response.Header, errors.Join(err, response.Body.Close())}
}

func (u *unit) call(method, path, body string) reply {
	r := u.try(method, path, body)
	require.NoError(u.t, r.err)
	return r
}

func (u *unit) send(name, value string) {
	r := u.call(http.MethodPost, "/"+name, value)
	require.Equal(u.t, http.StatusNoContent, r.status, r.body)
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}

func withoutTimes(s Signals) Signals {
	s.ActivitySince, s.Said = time.Time{}, Times{}
	return s
}

func (u *unit) await(want Signals) {
	u.t.Helper()
	for deadline := time.Now().Add(patience); withoutTimes(u.Signals()) != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			require.Equal(u.t, want, withoutTimes(u.Signals()), u.logged.String())
		}
	}
}

func (u *unit) awaitLog(text string) {
	u.t.Helper()
	eventually(u.t, "the log to say "+text, func() bool { return strings.Contains(u.logged.String(), text) })
}

func (t *task) idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.running && t.due.IsZero()
}

// awaitIdle waits until the Dir has nothing running and nothing planned.
func (u *unit) awaitIdle() {
	u.t.Helper()
	eventually(u.t, "the directory to be idle", func() bool {
		u.events.catchUp()
		return u.reader.idle() && u.repairer.idle() && u.reader.idle()
	})
}

// clockTick returns a time that the kernel's coarse stamps put after every file
// written so far, and before every file written later.
func clockTick(t testing.TB) time.Time {
	now, probe := time.Now(), filepath.Join(scratch(t), "probe")
	eventually(t, "the kernel's clock to tick", func() bool {
		require.NoError(t, os.WriteFile(probe, nil, 0o600))
		info, err := os.Stat(probe)
		require.NoError(t, errors.Join(err, os.Remove(probe)))
		return info.ModTime().After(now)
	})
	return now
}
