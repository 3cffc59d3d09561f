package dev

import (
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"zaroz.dev/zaroz/node/ports"
)

// udpTimeout is how long a UDP client is remembered after the last packet in either direction.
const udpTimeout = 2 * time.Minute

// forward stands in for a node's datapath. It leads a port's public number on an address to its container number on
// loopback, until the result is closed.
func forward(p ports.Port, address string) (io.Closer, error) {
	network := strings.ToLower(p.Protocol)
	from, to := net.JoinHostPort(address, strconv.Itoa(int(p.Public))), net.JoinHostPort(DefaultHost, strconv.Itoa(int(p.Container)))
	if network == "udp" {
		socket, err := net.ListenPacket(network, from)
		if err == nil {
			go forwardUDP(socket, to)
		}
		return socket, err
	}
	listener, err := net.Listen(network, from)
	if err == nil {
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go forwardTCP(client, to)
			}
		}()
	}
	return listener, err
}

// forwardTCP drops errors, since each of them ends the connection, and both sides see that.
func forwardTCP(client net.Conn, to string) {
	defer client.Close()
	program, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	defer program.Close()
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.(*net.TCPConn).CloseWrite()
	}
	var sending sync.WaitGroup
	sending.Go(func() { pipe(program, client) })
	pipe(client, program)
	sending.Wait()
}

// forwardUDP gives each client a socket of its own, so that the program can tell them apart. A datagram that cannot
// be sent is lost, as on a network.
func forwardUDP(public net.PacketConn, to string) {
	var clients sync.Map // the socket towards the program, by the client's address
	answer := func(program net.Conn, client net.Addr) {
		defer program.Close()
		defer clients.Delete(client.String())
		for buffer := make([]byte, 1<<16); ; {
			// Any other error says only that the program was not listening yet.
			if n, err := program.Read(buffer); errors.Is(err, os.ErrDeadlineExceeded) {
				return
			} else if err == nil {
				_ = program.SetReadDeadline(time.Now().Add(udpTimeout))
				_, _ = public.WriteTo(buffer[:n], client)
			}
		}
	}
	for buffer := make([]byte, 1<<16); ; {
		n, client, err := public.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		program, known := clients.Load(client.String())
		if !known {
			if program, err = net.Dial("udp", to); err != nil {
				continue
			}
			clients.Store(client.String(), program)
			go answer(program.(net.Conn), client)
		}
		_ = program.(net.Conn).SetReadDeadline(time.Now().Add(udpTimeout))
		_, _ = program.(net.Conn).Write(buffer[:n])
	}
}
