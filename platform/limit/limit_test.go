package limit

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSharesLeaveRoomForOthers(t *testing.T) {
	s, held := NewShares(512), map[string][]func(){}
	fill := func(key string) int {
		for {
			giveBack, ok := s.Take(key, 1)
			if !ok {
				return len(held[key])
			}
			held[key] = append(held[key], giveBack)
		}
	}
	assert.Equal(t, []int{256, 128, 64}, []int{fill("a"), fill("b"), fill("c")})
	// Each call ends in turn, and its key asks for all that it can get.
	for range 512 {
		for _, key := range []string{"a", "b", "c"} {
			held[key][0]()
			held[key] = held[key][1:]
			fill(key)
		}
	}
	for key := range held {
		assert.InDelta(t, 128, len(held[key]), 2, key)
		for _, giveBack := range held[key] {
			giveBack()
		}
	}
	assert.Equal(t, NewShares(512), s)
}

func TestRatesAreKeptApart(t *testing.T) {
	r := NewRates(0, 2)
	assert.Equal(t, []bool{true, true, false, true}, []bool{r.Allow("a"), r.Allow("a"), r.Allow("a"), r.Allow("b")})
}

func TestNewConnectionsPushOutIdleOnes(t *testing.T) {
	entered, proceed := make(chan struct{}), make(chan struct{})
	server := NewServer("", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		defer Keep(r)()
		entered <- struct{}{}
		<-proceed
	}), 3)
	server.ReadTimeout = 0 // so that nothing but the cap closes a connection
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", listener.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		return conn
	}
	call := func() net.Conn {
		conn := dial()
		_, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: test\r\n\r\n")
		require.NoError(t, err)
		<-entered
		return conn
	}

	first, idle, _, last := call(), dial(), dial(), call()
	_, err = idle.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	close(proceed)
	for _, conn := range []net.Conn{first, last} {
		status, err := bufio.NewReader(conn).ReadString('\n')
		require.NoError(t, err)
		assert.Contains(t, status, "200")
	}
}
