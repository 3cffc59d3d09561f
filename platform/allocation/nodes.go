package allocation

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	// suspectAt is how many declines in a row put a node's units last in line. One is ordinary: the unit
	// has just filled up. An offer that lapses counts for this many.
	suspectAt = 2
	// suspectTime is how long a node's failures count after the last of them.
	suspectTime = 30 * time.Second
)

// nodeFailures counts, for each node, the offers that have failed since it last accepted one.
type nodeFailures struct {
	mu     sync.Mutex
	counts *cache.Expiring
}

func (f *nodeFailures) add(node string, n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts.Set(node, f.of(node)+n, suspectTime)
}

func (f *nodeFailures) reset(node string) { f.counts.Delete(node) }

func (f *nodeFailures) of(node string) int {
	value, _ := f.counts.Get(node)
	count, _ := value.(int)
	return count
}
