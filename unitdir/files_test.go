package unitdir

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/userdata"
)

func TestContents(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	holds := func(want map[string]string) {
		for name, content := range want {
			require.Equal(t, content+"\n", u.read(name+".json"))
			require.Equal(t, content+"\n", u.call("GET", "/"+name, "").body)
		}
	}
	holds(map[string]string{
		"unit":      `{"key":"arena-1","labels":{},"origin":"pod","workload":null,"private_name":null,"public_endpoints":[]}`,
		"user-data": "null", "allocation": "null", "state": `{"draining":false}`,
	})
	u.changeView(func(v *View) {
		v.Unit = Unit{"k", map[string]string{"a": "b"}, "pool", "arena", "k.arena", []Endpoint{{"game", "UDP", "203.0.113.7", 20431}}}
		v.UserData = json.RawMessage(`{"id": 18446744073709551617, "a": "<&>"}`)
		v.Allocation = &Allocation{"m", time.Date(2026, 12, 31, 11, 0, 0, 0, time.FixedZone("", 3600)), 3}
		v.Drain = "scale_down"
	})
	holds(map[string]string{
		"unit": `{"key":"k","labels":{"a":"b"},"origin":"pool","workload":"arena","private_name":"k.arena",` +
			`"public_endpoints":[{"name":"game","protocol":"UDP","host":"203.0.113.7","port":20431}]}`,
		"user-data":  `{"id":18446744073709551617,"a":"<&>"}`,
		"allocation": `{"id":"m","allocated_at":"2026-12-31T10:00:00Z","generation":3}`,
		"state":      `{"draining":true,"reason":"scale_down"}`,
	})
}

func TestReaderNeverSeesHalfAFile(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			content, err := os.ReadFile(u.path(userDataFile))
			if !assert.NoError(t, err) || !assert.True(t, json.Valid(content)) {
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for i := range rounds(2*filledVersions, 200) {
		u.changeView(allocate(int64(i), fmt.Sprintf(`"%060000d"`, i)))
	}
	close(done)
	reader.Wait()
}

// nodeWatch is Node's fs.watch on some of a unit's files.
type nodeWatch struct {
	u     *unit
	fence string
	lines *bufio.Scanner
}

func (u *unit) watchWithNode(names ...string) *nodeWatch {
	n := &nodeWatch{u: u, fence: scratch(u.t)}
	node := exec.Command("node", append([]string{"-e", `
		const fs = require("fs"), [fence, ...files] = process.argv.slice(1);
		for (const file of files) fs.watch(file, () => console.log(file));
		fs.watch(fence, () => console.log("fence"));
		console.log("fence");`, n.fence}, names...)...)
	node.Dir, node.Stderr = u.path(""), os.Stderr
	out, err := node.StdoutPipe()
	require.NoError(u.t, err)
	require.NoError(u.t, node.Start())
	u.t.Cleanup(func() {
		require.NoError(u.t, node.Process.Kill())
		_ = node.Wait() // reports the kill
	})
	n.lines = bufio.NewScanner(out)
	require.Empty(u.t, n.untilFence())
	return n
}

// callbacks lists the callbacks since the last call. Node reads all watches
// from one queue, so a fence event proves that no other is on its way.
func (n *nodeWatch) callbacks() []string {
	_, err := os.MkdirTemp(n.fence, "")
	require.NoError(n.u.t, err)
	return n.untilFence()
}

func (n *nodeWatch) untilFence() (names []string) {
	for n.lines.Scan() && n.lines.Text() != "fence" {
		names = append(names, n.lines.Text())
	}
	return names
}

func TestNodeIsCalledOncePerChangeAndInOrder(t *testing.T) {
	if delegated(t) {
		return
	}
	u := newUnit(t, nativeWatcher(t))
	node := u.watchWithNode(fileNames...)
	for generation := range int64(filledVersions) {
		u.changeView(allocate(generation+1, `{"roster": "<a&b>"}`))
		require.Equal(t, []string{userDataFile, allocationFile}, node.callbacks())
		u.changeView(func(*View) {})
		u.restart()
		require.Empty(t, node.callbacks())
		u.changeView(release)
		require.Equal(t, []string{allocationFile, userDataFile}, node.callbacks())
	}
	u.changeView(drain)
	require.Equal(t, []string{stateFile}, node.callbacks())
	u.changeView(func(v *View) { v.Unit.Labels = map[string]string{"mode": "duel"} })
	u.awaitIdle()
	require.Equal(t, []string{unitFile}, node.callbacks())
}

func TestChangeCutShortByACrashIsFinishedOnce(t *testing.T) {
	u := newUnit(t, nativeWatcher(t))
	node := u.watchWithNode(allocationFile)
	u.changeView(allocate(1, ""))
	u.changeView(release)
	require.NotEmpty(t, node.callbacks())

	// The agent dies after the rename, before it has touched the older versions.
	allocate(2, "")(&u.view)
	p, err := u.view.render(renderedView{})
	require.NoError(t, err)
	require.NoError(t, u.files.histories[allocationFile].write(time.Now().UnixMicro(), p.content[allocationFile]))
	require.Empty(t, node.callbacks())
	u.restart()
	require.Equal(t, []string{allocationFile}, node.callbacks())
	u.restart()
	require.Empty(t, node.callbacks())
}

func TestBadViewChangesNothing(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	require.ErrorContains(t, u.SetView(View{UserData: json.RawMessage("{"), Drain: "stop"}), userDataFile)
	require.NotContains(t, u.read(stateFile), "stop")
}

// skipChanges leaves the versions of many changes behind, without touching all older ones each time.
// The next agent then fires each watch once.
func (u *unit) skipChanges(times int, names ...string) {
	u.stop()
	root, err := openTree(u.base, false)
	require.NoError(u.t, err)
	defer root.Close()
	for _, name := range names {
		h, now := u.files.histories[name], time.Now().UnixMicro()
		h.root = root
		for i := range int64(times) {
			var content []byte // an old version is empty
			if i == int64(times)-1 {
				content = h.content
			}
			require.NoError(u.t, h.write(now+i, content))
		}
	}
	u.start()
}

func TestWatchesLastAThousandChanges(t *testing.T) {
	if delegated(t) {
		return
	}
	u := newUnitIn(t, nativeWatcher(t), tmpfs(t))
	roster := func() string { return fmt.Sprintf(`"%0*d"`, userdata.MaxSize-2, u.view.Allocation.Generation) }
	var generation int64
	change := func(times int, watches ...*nodeWatch) {
		for range times {
			generation++
			allocate(generation, "")(&u.view)
			u.changeView(func(v *View) { v.UserData = json.RawMessage(roster()) })
			if generation%200 == 0 {
				u.restart()
			}
			for i, node := range watches {
				require.Equal(t, []string{userDataFile, allocationFile}, node.callbacks(), "watch %d, generation %d", i, generation)
			}
		}
	}
	change(10)
	require.NoError(t, u.Reset(time.Now()))
	fromStart := u.watchWithNode(userDataFile, allocationFile)
	change(10, fromStart)
	u.send(ready, "")
	fromReady := u.watchWithNode(userDataFile, allocationFile)
	change(10, fromStart, fromReady)
	fromMidLife, midLife := u.watchWithNode(userDataFile, allocationFile), generation

	slowReader, err := os.Open(u.path(userDataFile))
	require.NoError(t, err)
	want := roster() + "\n"
	change(rounds(filledVersions+5, 100), fromStart, fromReady, fromMidLife)
	content, err := io.ReadAll(slowReader)
	require.NoError(t, errors.Join(err, slowReader.Close()))
	require.True(t, string(content) == want, "an open file keeps its content")

	if !full {
		u.skipChanges(int(midLife+995-generation), userDataFile, allocationFile)
		generation = midLife + 995
		for _, node := range []*nodeWatch{fromStart, fromReady, fromMidLife} {
			require.ElementsMatch(t, []string{userDataFile, allocationFile}, node.callbacks())
		}
	}
	change(int(midLife+1000-generation), fromStart, fromReady, fromMidLife)
	// Watches from the program's start and from ready have no limit.
	change(recentVersions-1000+2*keptVersions, fromStart, fromReady)
	require.Len(t, u.files.histories[allocationFile].versions, recentVersions+3*keptVersions)
}

// A View that was restored from a checkpoint must not rewrite user-data.json.
func FuzzUserDataSurvivesACheckpoint(f *testing.F) {
	for _, text := range []string{"null", `{"z": 123456789012345678901234567890, "a": 1.10}`, `"<a> & \\u003c \u003c é"`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		data, err := userdata.Parse(text)
		if err != nil || data == nil {
			return
		}
		restored, err := viaJSON(t, View{UserData: data}).render(renderedView{})
		require.NoError(t, err)
		require.Equal(t, string(data)+"\n", string(restored.content[userDataFile]))
	})
}
