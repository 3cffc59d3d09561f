package main

import (
	"bufio"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"
)

// bye is what a UDP player sends when it leaves.
const bye = "bye"

// game answers players on both protocols.
type game struct {
	name    string
	players playerSet
}

func listen(port int) (*game, error) {
	name, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("read the host name: %w", err)
	}
	udp, err := net.ListenUDP("udp", &net.UDPAddr{Port: port})
	if err != nil {
		return nil, err
	}
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port})
	if err != nil {
		return nil, err
	}
	slog.Info("listening", "udp", udp.LocalAddr(), "tcp", tcp.Addr())
	g := &game{name: name, players: playerSet{lastSeen: map[string]time.Time{}}}
	go g.serveUDP(udp)
	go g.serveTCP(tcp)
	return g, nil
}

func (g *game) serveUDP(conn *net.UDPConn) {
	buf := make([]byte, 1<<16)
	for {
		n, from, err := conn.ReadFromUDP(buf)
		if err != nil {
			slog.Warn("read", "error", err)
			continue
		}
		if string(buf[:n]) == bye {
			g.players.forget(from.String())
			continue
		}
		g.players.seen(from.String())
		if _, err := conn.WriteToUDP(fmt.Appendf(nil, "%s %s %s", g.name, from, buf[:n]), from); err != nil {
			slog.Warn("answer", "error", err)
		}
	}
}

func (g *game) serveTCP(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			slog.Warn("accept", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go g.serveConn(conn)
	}
}

func (g *game) serveConn(conn net.Conn) {
	defer conn.Close()
	g.players.connect()
	defer g.players.connections.Add(-1)
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if _, err := fmt.Fprintf(conn, "%s %s %s\n", g.name, conn.RemoteAddr(), lines.Bytes()); err != nil {
			return
		}
	}
}
