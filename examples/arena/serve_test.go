//go:build unix

package main

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/unitdir"
)

// TestMain runs the game server instead of the tests in the child process that startServer starts.
func TestMain(m *testing.M) {
	if os.Getenv("ARENA_TEST_SERVER") == "" {
		os.Exit(m.Run())
	}
	main()
}

// server is the game server in a unit's directory.
type server struct {
	t      *testing.T
	dir    *unitdir.Dir
	view   unitdir.View
	state  atomic.Value // holds unitdir.Signals
	port   string
	cmd    *exec.Cmd
	exited chan struct{}
}

func startServer(t *testing.T) *server {
	root, err := os.MkdirTemp("", "arena") // short enough for a socket
	require.NoError(t, err)
	watcher, err := unitdir.NewWatcher(nil)
	require.NoError(t, err)
	s := &server{t: t, exited: make(chan struct{})}
	s.dir, err = watcher.Open(unitdir.Config{Root: root, Signals: s.signals, Apply: s.apply})
	require.NoError(t, err)
	log, logWriter, err := os.Pipe()
	require.NoError(t, err)
	defer logWriter.Close()

	// The server picks its own port, so that no other process can take it first.
	s.cmd = exec.CommandContext(t.Context(), os.Args[0], "-port", "0")
	s.cmd.Stderr = logWriter
	s.cmd.Env = append(os.Environ(), "ARENA_TEST_SERVER=1", "ZAROZ_DIR="+filepath.Join(root, unitdir.Public))
	require.NoError(t, s.cmd.Start())
	go func() {
		_ = s.cmd.Wait() // awaitExit looks at the result
		close(s.exited)
	}()
	t.Cleanup(func() {
		<-s.exited
		require.NoError(t, log.Close())
		require.NoError(t, s.dir.Close())
		require.NoError(t, watcher.Close())
		require.NoError(t, os.RemoveAll(root))
	})
	require.Eventually(t, func() bool { return s.signals().Ready }, time.Minute, time.Millisecond)
	firstLine, err := bufio.NewReader(log).ReadString('\n')
	require.NoError(t, err)
	port := regexp.MustCompile(`tcp=\S*:(\d+)`).FindStringSubmatch(firstLine)
	require.NotNil(t, port, "the server's first line names its port: %s", firstLine)
	s.port = port[1]
	return s
}

func (s *server) signals() unitdir.Signals {
	signals, _ := s.state.Load().(unitdir.Signals)
	return signals
}

func (s *server) apply(signals unitdir.Signals) error {
	s.state.Store(signals)
	return nil
}

func (s *server) setView(allocation *unitdir.Allocation, drain string) {
	s.view.Allocation, s.view.Drain = allocation, drain
	require.NoError(s.t, s.dir.SetView(s.view))
}

// visit connects a player who leaves at once.
func (s *server) visit() {
	conn, err := net.Dial("tcp", "127.0.0.1:"+s.port)
	require.NoError(s.t, err)
	defer conn.Close()
	require.NoError(s.t, conn.(*net.TCPConn).CloseWrite())
	_, err = io.ReadAll(conn)
	require.NoError(s.t, err)
}

func (s *server) awaitExit() {
	select {
	case <-s.exited:
		require.True(s.t, s.cmd.ProcessState.Success())
	case <-time.After(time.Minute):
		require.FailNow(s.t, "the server does not exit")
	}
}

func TestDrainWaitsForAMatchWhosePlayersHaveNotCome(t *testing.T) {
	for name, end := range map[string]func(*server){
		"they come and go": (*server).visit,
		"it is released":   func(s *server) { s.setView(nil, "replace") },
		"SIGTERM":          func(s *server) { require.NoError(s.t, s.cmd.Process.Signal(syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t)
			s.setView(&unitdir.Allocation{Generation: 1}, "")
			s.visit()
			time.Sleep(50 * time.Millisecond) // A file's time may be a clock tick early.
			s.setView(&unitdir.Allocation{Generation: 2}, "replace")
			// It says accepting=false only once it has decided to stay.
			require.Eventually(t, func() bool { return s.signals().Full }, 20*time.Second, time.Millisecond, "the server has left")
			end(s)
			s.awaitExit()
		})
	}
}

func TestDrainEndsAtOnceAfterTheMatch(t *testing.T) {
	s := startServer(t)
	s.setView(&unitdir.Allocation{Generation: 1}, "")
	s.visit()
	s.setView(s.view.Allocation, "replace")
	s.awaitExit()
}
