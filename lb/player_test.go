package lb

import (
	"bufio"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

// A server answers each datagram or line with its name, the sender's address and the text.
type server struct {
	name string
	udp  *net.UDPConn
	tcp  net.Listener
}

func (h *host) serve(name string, port int) *server {
	s := &server{name: name}
	h.must(func() (err error) {
		if s.udp, err = net.ListenUDP("udp", &net.UDPAddr{Port: port}); err != nil {
			return err
		}
		config := net.ListenConfig{}
		config.SetMultipathTCP(false)
		s.tcp, err = config.Listen(h.t.Context(), "tcp", fmt.Sprint(":", port))
		return err
	})
	h.t.Cleanup(s.close)
	go func() {
		for buf := make([]byte, 1<<16); ; {
			n, from, err := s.udp.ReadFromUDPAddrPort(buf)
			if err != nil {
				return
			}
			s.sendTo(from, string(buf[:n]))
		}
	}()
	go func() {
		for {
			conn, err := s.tcp.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				for lines := bufio.NewReader(conn); ; {
					line, err := lines.ReadString('\n')
					if err != nil {
						return
					}
					fmt.Fprint(conn, name, " ", conn.RemoteAddr().String(), " ", line)
				}
			}()
		}
	}()
	return s
}

func (s *server) sendTo(to netip.AddrPort, text string) {
	_, _ = s.udp.WriteToUDPAddrPort(fmt.Append(nil, s.name, " ", unmap(to).String(), " ", text), to)
}

func (s *server) close() {
	_ = s.udp.Close()
	_ = s.tcp.Close()
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// A transport is a way to use a socket.
type transport string

const (
	tcp    transport = "tcp"
	udp    transport = "udp"    // connected
	sendto transport = "sendto" // unconnected
)

// A variant is a transport in an IP family.
type variant struct {
	transport
	family
}

func variants(transports ...transport) (all []variant) {
	for _, tr := range transports {
		all = append(all, variant{tr, ipv4}, variant{tr, ipv6})
	}
	return all
}

func (w variant) String() string { return fmt.Sprint(w.transport, " over ", w.family) }

// A player is one socket.
type player struct {
	t           testing.TB
	conn        net.Conn
	lines       *bufio.Reader // for TCP
	to          netip.AddrPort
	unconnected bool
	unit        string
	seen        netip.AddrPort // its address as the unit saw it
}

// Each socket gets a port of its own, so that none inherits an earlier one's flow by chance.
var lastPort atomic.Uint32

func freshPort() int { return 32768 + int(lastPort.Add(1)%28000) }

func (h *host) dial(tr transport, to netip.AddrPort) (*player, error) {
	return h.dialFrom(tr, netip.AddrPortFrom(netip.Addr{}, uint16(freshPort())), to)
}

func (h *host) dialFrom(tr transport, from, to netip.AddrPort) (*player, error) {
	p := &player{t: h.t, to: to, unconnected: tr == sendto}
	err := h.do(func() (err error) {
		switch tr {
		case tcp:
			dialer := net.Dialer{Timeout: bpftest.Timeout, LocalAddr: net.TCPAddrFromAddrPort(from)}
			p.conn, err = dialer.Dial("tcp", to.String())
			p.lines = bufio.NewReader(p.conn)
		case udp:
			p.conn, err = net.DialUDP("udp", net.UDPAddrFromAddrPort(from), net.UDPAddrFromAddrPort(to))
		case sendto:
			// With no address this is a dual-stack socket, which reaches IPv4 through mapped addresses.
			p.conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(from))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	h.t.Cleanup(p.close)
	return p, nil
}

func (p *player) close() { _ = p.conn.Close() }

func (p *player) port() uint16 { return netip.MustParseAddrPort(p.conn.LocalAddr().String()).Port() }

func (p *player) send(text string) (err error) {
	if p.unconnected {
		_, err = p.conn.(*net.UDPConn).WriteToUDPAddrPort([]byte(text+"\n"), p.to)
	} else {
		_, err = p.conn.Write([]byte(text + "\n"))
	}
	return err
}

// receive waits for the text to come back, from the address that was asked.
func (p *player) receive(text string, wait time.Duration) error {
	if err := p.conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return err
	}
	var reply string
	if p.lines != nil {
		var err error
		if reply, err = p.lines.ReadString('\n'); err != nil {
			return err
		}
	} else {
		buf := make([]byte, len(text)+256)
		n, from, err := p.conn.(*net.UDPConn).ReadFromUDPAddrPort(buf)
		if err != nil {
			return err
		}
		if unmap(from) != p.to {
			return fmt.Errorf("asked %v, but %v answered", p.to, from)
		}
		reply = string(buf[:n])
	}
	fields := strings.SplitN(reply, " ", 3)
	if len(fields) != 3 || fields[2] != text+"\n" {
		return fmt.Errorf("sent %.40q, got %.80q", text, reply)
	}
	p.unit, p.seen = fields[0], netip.MustParseAddrPort(fields[1])
	return nil
}

func (p *player) ask(text string) error {
	if err := p.send(text); err != nil {
		return err
	}
	return p.receive(text, bpftest.Timeout)
}

// answeredBy sends a message, and returns the unit that answers it.
func (p *player) answeredBy() string {
	p.t.Helper()
	require.NoError(p.t, p.ask("hello"), "from %v to %v", p.conn.LocalAddr(), p.to)
	return p.unit
}

// join returns a player whose flow is confirmed.
func (h *host) join(tr transport, to netip.AddrPort) *player {
	h.t.Helper()
	p, err := h.dial(tr, to)
	require.NoError(h.t, err)
	require.Equal(h.t, p.answeredBy(), p.answeredBy())
	return p
}

// countByUnit returns how many of n new flows each unit got.
func (h *host) countByUnit(n int, tr transport, to netip.AddrPort) map[string]int {
	h.t.Helper()
	got := map[string]int{}
	for range n {
		p, err := h.dial(tr, to)
		require.NoError(h.t, err)
		got[p.answeredBy()]++
		p.close()
	}
	return got
}

// requireReachesOnly requires that new flows go to each of the units, and to no other. It opens so many flows
// that a fair choice would miss a unit only once in a billion runs.
func (h *host) requireReachesOnly(tr transport, to netip.AddrPort, units ...string) {
	h.t.Helper()
	got := h.countByUnit(4*len(units)+2, tr, to)
	for i := 0; len(got) < len(units) && i < 25*len(units); i++ {
		for unit := range h.countByUnit(1, tr, to) {
			got[unit]++
		}
	}
	for _, unit := range units {
		require.Contains(h.t, got, unit, "%s to %v", tr, to)
	}
	require.Len(h.t, got, len(units), "%s to %v", tr, to)
}

func (h *host) requireRefused(tr transport, to netip.AddrPort) {
	h.t.Helper()
	p, err := h.dial(tr, to)
	if err == nil {
		err = p.ask("hello")
	}
	require.ErrorIs(h.t, err, syscall.ECONNREFUSED, "%s to %v", tr, to)
}

// requireSameUnits requires that each player still reaches its unit, which sees the same address.
func requireSameUnits(t testing.TB, players []*player) {
	t.Helper()
	for _, p := range players {
		unit, seen := p.unit, p.seen
		require.Equal(t, unit, p.answeredBy(), "to %v", p.to)
		require.Equal(t, seen, p.seen)
	}
}

// keepPlaying keeps the players talking until finish is called, and fails if one loses a packet or is moved.
func keepPlaying(t testing.TB, players []*player) (finish func()) {
	var (
		over atomic.Bool
		wg   sync.WaitGroup
	)
	wg.Go(func() {
		for round := 0; round == 0 || !over.Load(); round++ {
			for _, p := range players {
				unit := p.unit
				if !assert.NoError(t, p.ask(fmt.Sprint(round)), "to %v", p.to) || !assert.Equal(t, unit, p.unit) {
					return
				}
			}
			time.Sleep(time.Millisecond)
		}
	})
	stop := func() {
		over.Store(true)
		wg.Wait()
	}
	t.Cleanup(stop)
	return func() {
		stop()
		requireSameUnits(t, players)
	}
}
