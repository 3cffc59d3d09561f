package allocation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flood adds more turns than there are places, and returns those that have got one.
func flood(q *queue, namespace string, node func(i int) string) (granted []*turn) {
	for i := range 2 * places {
		if t := q.join(&turn{namespace: namespace, node: node(i)}); t.isGranted() {
			granted = append(granted, t)
		}
	}
	return granted
}

func TestSilentNodesLeaveRoomForOthers(t *testing.T) {
	q := &queue{}
	for node, want := range []int{16, 8, 4, 2, 1} {
		assert.Len(t, flood(q, "games", func(int) string { return fmt.Sprint(node) }), want)
	}
	assert.True(t, q.join(&turn{namespace: "games", node: "working"}).isGranted())
}

func TestNamespacesLeaveRoomForOthers(t *testing.T) {
	q := &queue{}
	for namespace, want := range []int{32, 16, 8} {
		assert.Len(t, flood(q, fmt.Sprint(namespace), func(i int) string { return fmt.Sprint(namespace, "/", i) }), want)
	}
}

func TestNamespaceWaitsForOneTurnOfEachOther(t *testing.T) {
	const busy = 2 * places
	q := &queue{}
	for namespace := range busy {
		flood(q, fmt.Sprint(namespace), func(int) string { return "n1" })
	}
	late := q.join(&turn{namespace: "late", node: "n1", since: time.Unix(1, 0)})
	require.False(t, late.isGranted())
	for served := 0; !late.isGranted(); served++ {
		require.LessOrEqual(t, served, busy+places)
		q.leave(q.holding[0])
	}
}

func TestSlowAnswersLeaveSomePlaces(t *testing.T) {
	q := &queue{}
	for range 2 * places {
		q.adapt(true)
	}
	assert.Len(t, flood(q, "games", func(i int) string { return fmt.Sprint(i) }), minPlaces/2)
}

func TestOldestTurnGoesFirst(t *testing.T) {
	q := &queue{}
	var order []int64
	for _, second := range []int64{0, 3, 1, 4, 2} {
		q.join(&turn{namespace: "games", match: "one at a time", since: time.Unix(second, 0)})
	}
	for len(q.holding) > 0 {
		require.Len(t, q.holding, 1)
		order = append(order, q.holding[0].since.Unix())
		q.leave(q.holding[0])
	}
	assert.Len(t, order, 5)
	assert.True(t, slices.IsSorted(order), order)
	assert.Empty(t, q.lines)
}
