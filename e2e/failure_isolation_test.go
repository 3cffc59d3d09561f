//go:build e2e

package e2e

import (
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// misbehave runs as root in its container, so it can replace anything in /zaroz. The links lead to a
// file that the test has put where the agent can reach it.
const misbehave = `cd /zaroz
bait=/run/zaroz/state/bait
flood() { while :; do echo false >signals/accepting; echo >signals/idle; echo true >signals/accepting; echo >signals/busy; echo >signals/x$RANDOM; done; }
flood 2>/dev/null & sleep 3; kill $!
rm -f signals/*
ln -s $bait signals/shutdown; ln -s $bait /zaroz/link; mv link signals/shutdown
mkfifo signals/idle; mkdir signals/busy; truncate -s 100G signals/ready
for f in unit.json user-data.json state.json; do ln -sf $bait $f; done
rm allocation.json; mkfifo allocation.json
cat /dev/zero >fill; i=0; while true >inode$i; do i=$((i+1)); done 2>/dev/null
true`

func TestMisbehavingUnitHurtsOnlyItself(t *testing.T) {
	ns := NewNamespace(t)
	svc := ns.Expose(ArenaService("arena"))
	spec := ArenaPod("rogue", 1, "-drain=false")
	spec.Labels[api.WorkloadLabel], spec.Spec.Containers[0].SecurityContext = "rogue", nil
	pods := ns.StartUnits(spec, ArenaPod("neighbour", 1))
	rogue, neighbour, agent := pods[0], pods[1], Node(1).Agent(t)
	route := Route{Client, UDP, svc.NodePort(1, IPv4, UDP)}
	route.Await(t, "neighbour")
	bait := Node(1).Path("/run/zaroz/state/bait")
	require.NoError(t, os.WriteFile(bait, nil, 0o666))
	t.Cleanup(func() { assert.NoError(t, os.Remove(bait)) })

	watch, err := Kube.Watch(t.Context(), &api.UnitList{}, client.InNamespace(ns.Name), client.MatchingFields{"metadata.name": "rogue"})
	require.NoError(t, err)
	defer watch.Stop()
	var writes atomic.Int64
	go func() {
		for range watch.ResultChan() {
			writes.Add(1)
		}
	}()
	start, before, logged, pid := time.Now(), agent.usage(), strings.Count(agent.Log(t), "\n"), agent.PID()

	for i := range 3000 {
		conn, err := net.DialTimeout("unix", rogue.Path("signal.sock"), time.Second)
		if err != nil {
			continue // refusing is one right answer
		}
		defer conn.Close()
		_ = conn.SetWriteDeadline(time.Now().Add(10 * time.Millisecond))
		_, _ = conn.Write([]byte([]string{
			"", "GET /state?wait=60 HTTP/1.1\r\nHost: u\r\n\r\n", "POST /idle HTTP/1.1\r\nX: " + strings.Repeat("x", 20000),
			"POST /accepting HTTP/1.1\r\nHost: u\r\nContent-Length: 999999999\r\n\r\nf",
		}[i%4]))
	}
	done := make(chan error, 1)
	go func() {
		_, err := rogue.Exec("sh", "-c", misbehave)
		done <- err
	}()
	for rounds := 0; len(done) == 0 || rounds < 3; rounds++ {
		neighbour.Signal("accepting", "false")
		route.Reaches(t, Refused)
		writeSignal(t, neighbour, "accepting", "true")
		route.Await(t, "neighbour")
	}
	require.NoError(t, <-done)

	// These make the agent write the files that are now links, on a full tmpfs.
	ns.Edit(rogue.Pod, func() { rogue.Labels["round"], rogue.Annotations = "2", map[string]string{api.UserDataAnnotation: "2"} })
	status := rogue.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, "2", u.Labels["round"]) }).Status
	assert.False(t, status.Shutdown, "a link was taken for a signal")
	mustGet(t, neighbour, "/unit", http.StatusOK)

	after, lines, elapsed := agent.usage(), strings.Count(agent.Log(t), "\n")-logged, time.Since(start)
	t.Logf("in %v: %d API writes, %d log lines, agent from %+v to %+v", elapsed.Round(time.Second), writes.Load(), lines, before, after)
	assert.LessOrEqual(t, float64(writes.Load()), 25+10*elapsed.Seconds())
	assert.LessOrEqual(t, float64(lines), 40+elapsed.Seconds())
	assert.Less(t, after.MemoryKiB-before.MemoryKiB, 24<<10)
	assert.Less(t, after.Descriptors-before.Descriptors, 200)
	assert.Equal(t, pid, agent.PID())

	ns.Delete(rogue.Pod)
	Eventually(t, func(c *assert.CollectT) { assert.NoDirExists(c, rogue.Path("")) })
	content, err := os.ReadFile(bait)
	require.NoError(t, err)
	assert.Empty(t, content)
}
