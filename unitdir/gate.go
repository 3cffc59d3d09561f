package unitdir

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"
)

// gate turns away the connections past the limit.
type gate struct {
	net.Listener
	socket *socket
}

func (g gate) Accept() (net.Conn, error) {
	for {
		_ = g.socket.accepts.Wait(g.socket.dir.life) // fails only once the Dir is closing
		conn, err := g.Listener.Accept()
		if err != nil || g.socket.open.Load() < maxConnections {
			return conn, err
		}
		g.socket.dir.log.warn("refused a connection to the socket", "limit", maxConnections)
		g.turnAway(conn)
	}
}

var refusal = func() []byte {
	body := errorBody("too-many-connections", fmt.Sprintf("a unit may hold %d connections: close some", maxConnections))
	return fmt.Appendf(nil, "HTTP/1.1 429 Too Many Requests\r\nContent-Type: application/json\r\n"+
		"Retry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}()

// turnAway answers without parsing anything. Errors mean that the client has gone.
func (g gate) turnAway(conn net.Conn) {
	s := g.socket
	if s.refusing.Load() >= maxConnections {
		_, _ = conn.Write(refusal) // fits in the empty buffer, so it cannot block
		_ = conn.Close()
		return
	}
	// A client whose write fails may never read why, so a few get to send their request.
	s.refusing.Add(1)
	s.running.Go(func() {
		defer s.refusing.Add(-1)
		defer context.AfterFunc(s.dir.life, func() { _ = conn.Close() })()
		_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
		_, _ = conn.Read(make([]byte, 512))
		_, _ = conn.Write(refusal)
		_, _ = io.CopyN(io.Discard, conn, maxHeader+maxBody)
		_ = conn.Close()
	})
}
