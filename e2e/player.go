//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Network is a way to use a socket.
type Network string

// These are the ways in which a player can use a socket.
const (
	TCP Network = "tcp"
	// UDP is a connected socket.
	UDP Network = "udp"
	// Sendto is an unconnected UDP socket.
	Sendto Network = "sendto"
	// SendtoDual is an unconnected IPv6 socket, which reaches IPv4 through mapped addresses.
	SendtoDual Network = "sendto-dual"
)

func (n Network) protocol() string {
	if n == TCP {
		return "tcp"
	}
	return "udp"
}

// Route is one way for a player to reach a game server.
type Route struct {
	From    Host
	Network Network
	To      netip.AddrPort
}

func (r Route) String() string { return fmt.Sprintf("%s to %s", r.Network, r.To) }

// Answer is what a game server says about itself and the player.
type Answer struct {
	Unit string
	// Seen is the player's address as the unit sees it.
	Seen netip.AddrPort
}

// Player is one socket that talks to examples/arena.
type Player struct {
	// Timeout is how long an answer may take before it counts as lost.
	Timeout time.Duration

	conn    net.Conn
	answers *bufio.Reader
}

// answerTimeout leaves room for a machine that is very busy.
const answerTimeout = 10 * time.Second

// Dial opens a player's socket, and sends nothing but TCP's handshake.
func (r Route) Dial() (*Player, error) { return r.dial(answerTimeout) }

func (r Route) dial(timeout time.Duration) (*Player, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	conn, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	return &Player{Timeout: timeout, conn: conn, answers: bufio.NewReaderSize(conn, 1<<16)}, nil
}

var sockets atomic.Int64

// open takes source ports in order. The kernel's random choice would soon repeat one. A datagram would then count as
// the old flow's, and netfilter would give a connection another port, which lasts only as long as its conntrack entry.
func (r Route) open(ctx context.Context) (conn net.Conn, err error) {
	const first, count = 32768, 32768 // above the node ports
	for range count {
		port := first + int(sockets.Add(1)%count)
		switch r.Network {
		case TCP:
			conn, err = (&net.Dialer{Control: r.From.control, LocalAddr: &net.TCPAddr{Port: port}}).DialContext(ctx, "tcp", r.To.String())
		case UDP:
			conn, err = (&net.Dialer{Control: r.From.control, LocalAddr: &net.UDPAddr{Port: port}}).DialContext(ctx, "udp", r.To.String())
		default:
			conn, err = r.listen(ctx, port)
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return conn, err
}

// Join opens a player's socket and exchanges a first packet. The player is nil on an error.
func (r Route) Join() (*Player, Answer, error) { return r.join(answerTimeout) }

func (r Route) join(timeout time.Duration) (*Player, Answer, error) {
	p, err := r.dial(timeout)
	if err != nil {
		return nil, Answer{}, err
	}
	answer, err := p.Ask("hello")
	if err != nil {
		_ = p.conn.Close()
		return nil, Answer{}, err
	}
	return p, answer, nil
}

// Ask sends one line of text, and fails unless the same text comes back in time.
func (p *Player) Ask(text string) (Answer, error) {
	if err := p.conn.SetDeadline(time.Now().Add(p.Timeout)); err != nil {
		return Answer{}, err
	}
	if _, err := p.conn.Write([]byte(text + "\n")); err != nil {
		return Answer{}, err
	}
	line, err := p.answers.ReadString('\n')
	if err != nil {
		return Answer{}, err
	}
	fields := strings.SplitN(line, " ", 3)
	if len(fields) != 3 || fields[2] != text+"\n" {
		return Answer{}, fmt.Errorf("sent %.80q and got %.160q", text, line)
	}
	seen, err := netip.ParseAddrPort(fields[1])
	return Answer{Unit: fields[0], Seen: seen}, err
}

// Addr is the socket's own address.
func (p *Player) Addr() netip.AddrPort { return netip.MustParseAddrPort(p.conn.LocalAddr().String()) }

// Leave closes the socket. A UDP player first says goodbye to the server.
func (p *Player) Leave() {
	if _, isTCP := p.conn.(*net.TCPConn); !isTCP {
		_ = p.conn.SetDeadline(time.Time{})
		_, _ = p.conn.Write([]byte("bye")) // If this is lost, the server times the player out.
	}
	_ = p.conn.Close()
}
