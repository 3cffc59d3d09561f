package unitdir

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// dial connects and sends text, which need not be a whole request.
func (u *unit) dial(text string) net.Conn {
	conn, err := net.Dial("unix", u.path(socketName))
	require.NoError(u.t, err)
	u.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(u.t, conn.SetDeadline(time.Now().Add(requestTimeout+patience)))
	if text != "" {
		_, err = io.WriteString(conn, text)
		require.NoError(u.t, err)
	}
	return conn
}

func statusOn(t testing.TB, conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	_ = response.Body.Close()
	return response.StatusCode
}

func TestConnectionLimit(t *testing.T) {
	t.Parallel()
	w := nativeWatcher(t)
	u, neighbour := newUnit(t, w), newUnit(t, w)
	var held []net.Conn
	for range maxConnections {
		held = append(held, u.dial("GET /state?wait=60 HTTP/1.1\r\nHost: unit\r\n\r\n"))
	}
	for range 20 {
		var extra []net.Conn
		for range 100 {
			extra = append(extra, u.dial(""))
		}
		for _, conn := range extra {
			_, _ = io.WriteString(conn, "GET /unit HTTP/1.1\r\nHost: unit\r\n\r\n") // most have been answered already
			require.Equal(t, http.StatusTooManyRequests, statusOn(t, conn))
			require.NoError(t, conn.Close())
		}
	}
	require.EqualValues(t, maxConnections, u.socket.open.Load())
	neighbour.send(ready, "")
	u.write(ready, "")
	u.await(Signals{Ready: true})

	require.NoError(t, held[0].Close())
	eventually(t, "the abandoned poll to end", func() bool { return u.socket.open.Load() < maxConnections })
	u.send(busy, "")
}

func TestEndlessAndSlowRequests(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	const post = "POST /accepting HTTP/1.1\r\nHost: unit\r\n"
	poll := u.dial("GET /state?wait=60 HTTP/1.1\r\nHost: unit\r\n\r\n")
	slowHeader, slowBody := u.dial(post), u.dial(post+"Content-Length: 5\r\n\r\n")

	require.Equal(t, 413, statusOn(t, u.dial(post+"Content-Length: 99999999999\r\n\r\n")))
	require.Equal(t, 413, statusOn(t, u.dial(post+"Transfer-Encoding: chunked\r\n\r\nffffff\r\n"+strings.Repeat(" ", 2*maxValue))))
	require.Equal(t, 431, statusOn(t, u.dial(post+"X: "+strings.Repeat("x", maxHeader))))
	require.Equal(t, 400, statusOn(t, u.dial("ready\n")))

	require.Equal(t, 400, statusOn(t, slowBody), "a body that never came is not an empty one")
	_, err := io.ReadAll(slowHeader)
	require.NoError(t, err, "the server hangs up")
	require.Empty(t, u.history())

	u.changeView(drain)
	response, err := http.ReadResponse(bufio.NewReader(poll), nil)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Contains(t, string(body), "replace", "a long-poll outlasts the time limit for sending a request")
}

func TestRequestsArePacedNotRefused(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	conn := u.dial("")
	start := time.Now()
	for range rateBurst + ratePerSecond {
		_, err := io.WriteString(conn, "POST /busy HTTP/1.1\r\nHost: unit\r\n\r\n")
		require.NoError(t, err)
		require.Equal(t, http.StatusNoContent, statusOn(t, conn))
	}
	require.Greater(t, time.Since(start), 900*time.Millisecond)
}

// The only goroutine in serveFile must be this test's.
func TestCloseAnswersPollsAndCutsOffStalledClients(t *testing.T) {
	if delegated(t) {
		return
	}
	u := newUnit(t, nativeWatcher(t))
	waiting := u.poll("/allocation?wait=60")
	eventually(t, "the poll to wait", func() bool {
		stacks := make([]byte, 1<<20)
		return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "serveFile")
	})
	u.dial("POST /shutdown HTTP/1.1\r\nHost: unit\r\nContent-Length: 1\r\n\r\n")
	u.stop()

	r := <-waiting
	require.NoError(t, r.err)
	require.Equal(t, "null\n", r.body)
	u.write(ready, "")
	u.Flush()
	require.ErrorIs(t, u.Reset(time.Now()), ErrClosed)
	require.ErrorIs(t, u.SetView(u.view), ErrClosed)
	require.Empty(t, u.history())
}

func TestSuccessorKeepsItsSocket(t *testing.T) {
	t.Parallel()
	old := newUnit(t, nativeWatcher(t))
	successor := newUnitIn(t, nativeWatcher(t), old.base)
	old.awaitIdle()
	old.stop()
	successor.send(ready, "")
	require.Empty(t, old.history())
}

func TestOpenRefusesWhatItCannotServe(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		_, err := w.Open(Config{Root: u.base, Signals: u.Signals})
		require.ErrorContains(t, err, "open already")
		_, err = w.Open(Config{Root: u.base + "/missing"})
		require.ErrorIs(t, err, os.ErrNotExist)
		u.write(ready, "")
		u.await(Signals{Ready: true})
	})
}

func TestLateBodyIsReadBeforeAnyAnswer(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	for request, status := range map[string]int{
		"POST /players": 202, "GET /nothing": 404, "PUT /ready": 405, "DELETE /state": 405,
		"POST /accepting": 413, "GET /unit": 200, "GET /state?wait=soon": 400,
	} {
		for _, size := range []int{2 * maxValue, 1 << 20} {
			body := strings.Repeat(" ", size)
			for header, body := range map[string]string{
				fmt.Sprint("Content-Length: ", size): body,
				"Transfer-Encoding: chunked":         fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", size, body),
			} {
				conn := u.dial(request + " HTTP/1.1\r\nHost: unit\r\nConnection: close\r\n" + header + "\r\n\r\n")
				time.Sleep(10 * time.Millisecond)
				_, err := io.WriteString(conn, body)
				require.NoError(t, err, "%s with %s", request, header)
				require.Equal(t, status, statusOn(t, conn), "%s with %s", request, header)
			}
		}
	}
}
