package limit

import (
	"container/list"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// TransferTime is how long a client has to send a request, and to take an answer.
const TransferTime = 10 * time.Second

// NewServer returns a server that cuts slow clients off. Beyond maxConnections, it closes the connection that has gone
// longest without a call to Keep. Refusing the newest would let idle clients lock the others out.
func NewServer(address string, handler http.Handler, maxConnections int) *http.Server {
	all := &connections{limit: maxConnections, places: map[net.Conn]*list.Element{}}
	return &http.Server{
		Addr: address, Handler: handler,
		ReadTimeout: TransferTime, WriteTimeout: 2 * TransferTime, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		HTTP2:       &http.HTTP2Config{MaxConcurrentStreams: 250, MaxReceiveBufferPerConnection: 256 << 10, WriteByteTimeout: TransferTime},
		ErrorLog:    slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ConnContext: all.open,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				all.mu.Lock()
				defer all.mu.Unlock()
				all.forget(conn)
			}
		},
	}
}

// Keep saves a request's connection from being closed for a newer one, until done is called.
func Keep(r *http.Request) (done func()) {
	c, ok := r.Context().Value(connectionKey{}).(*connection)
	if !ok {
		return func() {}
	}
	c.use(1)
	return func() { c.use(-1) }
}

type connectionKey struct{}

type connections struct {
	limit int

	mu     sync.Mutex
	order  list.List // the least recently used *connection is at the front
	places map[net.Conn]*list.Element
}

type connection struct {
	net.Conn
	all  *connections
	kept int
}

func (c *connection) use(change int) {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	c.kept += change
	if place := c.all.places[c.Conn]; place != nil {
		c.all.order.MoveToBack(place)
	}
}

func (all *connections) open(ctx context.Context, conn net.Conn) context.Context {
	all.mu.Lock()
	defer all.mu.Unlock()
	c := &connection{Conn: conn, all: all}
	all.places[conn] = all.order.PushBack(c)
	for place := all.order.Front(); len(all.places) > all.limit; place = place.Next() {
		if oldest := place.Value.(*connection); oldest.kept == 0 {
			all.forget(oldest.Conn)
			closeAtOnce(oldest.Conn)
		}
	}
	return context.WithValue(ctx, connectionKey{}, c)
}

func (all *connections) forget(conn net.Conn) {
	if place := all.places[conn]; place != nil {
		all.order.Remove(place)
		delete(all.places, conn)
	}
}

// closeAtOnce skips the close_notify of TLS, which would wait for a client that does not read.
func closeAtOnce(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close() // It may have been closed already.
}
