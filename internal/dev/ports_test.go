package dev

import (
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/node/ports"
)

func TestPortsAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"game=7777/udp rcon=7778", " Game = 7777 / UDP,\r\nrcon:7778/tcp ", `"game=7777/udp", 'rcon=07778'`} {
		list, err := parsePorts(text)
		assert.NoError(t, err, text)
		assert.Equal(t, []ports.Port{{Name: "game", Protocol: "UDP", Container: 7777}, {Name: "rcon", Protocol: "TCP", Container: 7778}}, list, text)
	}
}

func TestBadPortOptions(t *testing.T) {
	for cause, o := range map[string]Options{
		"such as game=7777/udp":    {PublicPorts: []string{"7777/udp"}},
		"udp or tcp":               {PublicPorts: []string{"game=7777/sctp"}},
		"in Kubernetes its name":   {PublicPorts: []string{"game_port=7777"}},
		"from 1 to 65535":          {PublicPorts: []string{"game=70000"}},
		"two ports are named game": {PublicPorts: []string{"game=7777/udp", "game=7777/tcp"}},
		"can never fit":            {PublicPorts: []string{"a=1 b=3"}, PortRange: ports.Range{First: 20000, Last: 20001}},
		"mapped nor passthrough":   {PortPolicy: "passthru"},
		"no --public-port":         {PortPolicy: " Passthrough"},
		"is a URL":                 {PublicHost: "http://localhost"},
	} {
		_, _, err := openPorts(o, &console{out: io.Discard})
		assert.ErrorContains(t, err, cause)
	}
}

func TestMappedPortsLeadToTheProgram(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer udp.Close()
	go func() {
		for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
			go func() { _, _ = io.Copy(conn, conn); _ = conn.Close() }()
		}
	}()
	go func() {
		buffer := make([]byte, 64)
		for n, from, err := udp.ReadFrom(buffer); err == nil; n, from, err = udp.ReadFrom(buffer) {
			_, _ = udp.WriteTo(buffer[:n], from)
		}
	}()
	endpoints, closeAll, err := openPorts(Options{PublicPorts: []string{
		"a=" + strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port), "b=" + strconv.Itoa(udp.LocalAddr().(*net.UDPAddr).Port) + "/udp",
	}}, &console{out: io.Discard})
	require.NoError(t, err)
	defer closeAll()
	require.Len(t, endpoints, 2)

	for _, e := range endpoints {
		clients := map[string]net.Conn{}
		for _, name := range []string{"ada", "lin"} {
			clients[name], err = net.Dial(strings.ToLower(e.Protocol), net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
			require.NoError(t, err)
			defer clients[name].Close()
			require.NoError(t, clients[name].SetDeadline(time.Now().Add(time.Minute)))
			_, err = io.WriteString(clients[name], name)
			require.NoError(t, err)
		}
		for name, client := range clients {
			answer := make([]byte, len(name))
			_, err := io.ReadFull(client, answer)
			require.NoError(t, err)
			require.Equal(t, name, string(answer), e.Protocol)
		}
	}
}
