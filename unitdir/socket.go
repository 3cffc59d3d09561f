package unitdir

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"zaroz.dev/zaroz/internal/longpoll"
)

// closeGrace is how long requests in flight get to finish.
const closeGrace = time.Second

// socket serves signal.sock to a bounded number of connections.
type socket struct {
	dir      *Dir
	server   *http.Server
	listener net.Listener
	accepts  *rate.Limiter
	open     atomic.Int32
	refusing atomic.Int32
	running  sync.WaitGroup
}

func newSocket(d *Dir) *socket {
	s := &socket{dir: d, accepts: rate.NewLimiter(pacePerSecond, paceBurst)}
	s.server = &http.Server{
		Handler:        http.HandlerFunc(d.serve),
		ReadTimeout:    requestTimeout,
		WriteTimeout:   longpoll.Max + requestTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeader - 4096, // net/http adds that much
		ErrorLog:       log.New(d.log, "", 0),
		ConnState:      s.count,
	}
	return s
}

func (s *socket) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.open.Add(1)
		s.running.Add(1)
	case http.StateClosed:
		s.open.Add(-1)
		s.running.Done()
	}
}

// listen puts a new socket in the place of whatever is there.
func (s *socket) listen() error {
	var l *net.UnixListener
	err := withRoom(s.dir.root, func() (err error) {
		l, err = listen(s.dir.root)
		return err
	})
	if err != nil {
		return fmt.Errorf("listen on %s: %w", socketName, err)
	}
	if s.listener != nil {
		_ = s.listener.Close() // nobody can reach it any more
	}
	s.listener = l
	s.running.Go(func() { _ = s.server.Serve(gate{l, s}) }) // ends when l is closed
	return nil
}

// repair listens again if the socket is gone. Another socket in its place may
// be a successor's, and stays.
func (s *socket) repair() error {
	if info, err := s.dir.root.Lstat(s.dir.root.socket); err == nil && info.Mode()&fs.ModeSocket != 0 && s.listener != nil {
		return nil
	}
	return s.listen()
}

func (s *socket) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close() // cuts off the clients that stall
	}
	s.running.Wait()
}
