package unitdir

import (
	"context"
	"fmt"
	"io"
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

// socket serves signal.sock to a limited number of connections.
type socket struct {
	dir            *Dir
	ctx            context.Context // ends when the socket begins to close
	cancel         context.CancelFunc
	server         *http.Server
	listener       net.Listener
	accepts        *rate.Limiter
	open, refusing atomic.Int32 // numbers of connections
	running        sync.WaitGroup
}

func newSocket(d *Dir) *socket {
	s := &socket{dir: d, accepts: newLimiter()}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.server = &http.Server{
		Handler:        http.HandlerFunc(d.serve),
		BaseContext:    func(net.Listener) context.Context { return s.ctx },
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
	var l net.Listener
	err := s.dir.root.withRoom(func() (err error) {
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
	s.running.Go(func() { _ = s.server.Serve(limitListener{l, s}) }) // ends when l is closed
	return nil
}

// repair listens again if the socket is gone. Another socket in its place may
// be the next agent's, and stays.
func (s *socket) repair() error {
	if info, err := s.dir.root.Lstat(s.dir.root.socket); err == nil && info.Mode()&fs.ModeSocket != 0 && s.listener != nil {
		return nil
	}
	return s.listen()
}

func (s *socket) close() {
	s.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close() // cuts off the clients that stall
	}
	s.running.Wait()
}

// limitListener refuses the connections above maxConnections.
type limitListener struct {
	net.Listener
	s *socket
}

func (l limitListener) Accept() (net.Conn, error) {
	for {
		_ = l.s.accepts.Wait(l.s.ctx) // fails only once the socket is closing
		conn, err := l.Listener.Accept()
		if err != nil || l.s.open.Load() < maxConnections {
			return conn, err
		}
		l.s.refuse(conn)
	}
}

// refuse answers 429 without parsing anything. Errors mean that the client has gone.
func (s *socket) refuse(conn net.Conn) {
	s.dir.log.warn("refused a connection to the socket", "limit", maxConnections)
	body := errorBody("too-many-connections", fmt.Sprintf("a unit may hold %d connections: close some", maxConnections))
	response := fmt.Appendf(nil, "HTTP/1.1 429 Too Many Requests\r\nContent-Type: application/json\r\n"+
		"Retry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	if s.refusing.Load() >= maxConnections {
		_, _ = conn.Write(response) // fits in the empty buffer, so it cannot block
		_ = conn.Close()
		return
	}
	// A client whose write fails may never read the answer, so a limited number get to send their request.
	s.refusing.Add(1)
	s.running.Go(func() {
		defer s.refusing.Add(-1)
		defer conn.Close()
		defer context.AfterFunc(s.ctx, func() { _ = conn.Close() })()
		_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
		_, _ = conn.Read(make([]byte, 512))
		_, _ = conn.Write(response)
		_, _ = io.CopyN(io.Discard, conn, maxHeader+maxBody)
	})
}
