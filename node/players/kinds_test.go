package players

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

func TestRepeatedQueriesAreNotPlay(t *testing.T) {
	r := newWatchedFixture(t)
	game, browser, to := r.pod.udp(gamePort), r.outside.udp(0), r.pod.at(ipv4, gamePort)
	r.send(2, browser, game, to)
	require.Equal(t, Count{Players: 1}, r.Count("pod"))
	for range 2 * sessionPackets {
		r.elapse(3 * time.Second)
		r.send(2, browser, game, to)
		require.Equal(t, Count{Players: 1, Sporadic: true}, r.Count("pod"))
	}

	// The game joins from its browser's socket, and then pauses for a map.
	r.send(sessionPackets, browser, game, to)
	require.Equal(t, Count{Players: 1, Playing: true}, r.Count("pod"))
	r.elapse(quietAfter / 2)
	r.send(1, browser, game, to)
	require.Equal(t, Count{Players: 1, Playing: true}, r.Count("pod"))
	r.elapse(quietAfter + time.Second)
	require.Zero(t, r.Count("pod"))
}

func TestOnlyAConnectionThatLastsIsPlay(t *testing.T) {
	r := newWatchedFixture(t)
	listener := r.pod.listen(gamePort)
	query, answer := r.join(ipv4, listener)
	require.Equal(t, Count{Players: 1, Connecting: true}, r.Count("pod"))
	require.NoError(t, answer.Close())
	require.NoError(t, query.Close())
	r.elapse(6 * time.Second)
	require.Zero(t, r.Count("pod"))

	r.join(ipv4, listener)
	r.elapse(6 * time.Second)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, Count{Players: 1, Playing: true}, r.Count("pod"))
	}, bpftest.Timeout, 10*time.Millisecond)
}
