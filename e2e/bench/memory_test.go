//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

func memoryAtSmallPool(t *testing.T, s *testCluster) { memory(t, s, smallPool, 20<<20, atMost(12<<20)) }
func memoryAtLargePool(t *testing.T, s *testCluster) { memory(t, s, largePool, 56<<20, nil) }

// memory takes the highest reading while every unit signals, so that the heap goes through several garbage
// collections.
func memory(t *testing.T, s *testCluster, size int32, limit float64, forMaps *target) {
	ns := s.grow(t, size)
	agent, most := processOf(t, e2e.Node(1).Agent(t)), 0.0
	pods := ns.AwaitPool(s.pool)
	for i := range 2 * largePool {
		// An even number of passes leaves each unit in the set.
		if pass := i / len(pods); pass < 2*(largePool/len(pods)) {
			pods[i%len(pods)].Signal("accepting", fmt.Sprint(pass%2 == 1))
		}
		time.Sleep(10 * time.Millisecond)
		most = max(most, agent.anonymous())
	}
	at := fmt.Sprintf(" at %d units", size)
	s.addFigure("the agent's anonymous memory"+at, mebibytes, most, atMost(limit))
	s.addFigure("BPF maps"+at, mebibytes, mapBytes(t, 1), forMaps)
	s.addFigure("files in the units' tmpfs"+at, mebibytes, tmpfsBytes(t, 1), nil)
}

func mapBytes(t *testing.T, node e2e.Node) (sum float64) {
	for _, pin := range slices.Concat(node.MapPins(t), node.Pins(t, "players/wakeups"), node.Pins(t, "players/*/table-*")) {
		info, err := pinnedMap(t, pin).Info()
		require.NoError(t, err)
		size, _ := info.Memlock() // Socket storage reports no size.
		sum += float64(size)
	}
	require.NotZero(t, sum)
	return sum
}

func tmpfsBytes(t *testing.T, node e2e.Node) (sum float64) {
	mounts, err := filepath.Glob(node.Path(api.UnitsPath + "/*"))
	require.NoError(t, err)
	for _, mount := range mounts {
		var fs unix.Statfs_t
		require.NoError(t, unix.Statfs(mount, &fs))
		sum += float64(fs.Blocks-fs.Bfree) * float64(fs.Bsize)
	}
	return sum
}
