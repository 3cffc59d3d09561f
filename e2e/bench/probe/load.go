//go:build bench

package main

import (
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/net/ipv4"
)

// timeout ends a load that has lost a packet.
const timeout = 20 * time.Second

// A step does a little work, and returns how much it did.
type step func() int

var loads = map[string]func(address string) step{"udp": udp, "stream": stream, "connect": connect}

// rate returns the work done in a second. It first warms up for a fifth of the duration, so that caches fill and TCP's
// window opens.
func rate(next step, duration time.Duration) float64 {
	for start := time.Now(); time.Since(start) < duration/5; {
		next()
	}
	done, start := 0, time.Now()
	for time.Since(start) < duration {
		done += next()
	}
	return float64(done) / time.Since(start).Seconds()
}

func dial(network, address string) net.Conn {
	conn := must((&net.Dialer{Timeout: timeout, KeepAlive: -1}).Dial(network, address))
	check(conn.SetDeadline(time.Now().Add(timeout)))
	return conn
}

// udp counts packets in both directions. Batches keep the system calls' share of the time small.
func udp(address string) step {
	conn, out, in := ipv4.NewPacketConn(dial("udp4", address).(*net.UDPConn)), newBatch(), newBatch()
	return func() int {
		sendAll(conn, out)
		for received := 0; received < batchSize; {
			received += must(conn.ReadBatch(in, 0))
		}
		return 2 * batchSize
	}
}

// stream counts bits.
func stream(address string) step {
	conn, chunk := dial("tcp4", address), make([]byte, chunkSize)
	chunk[0] = wantSink
	return func() int { return 8 * must(conn.Write(chunk)) }
}

// connect counts connections that carry one byte each way, and that the server closes.
func connect(address string) step {
	return func() int {
		conn := dial("tcp4", address)
		must(conn.Write([]byte{wantAnswer}))
		if len(must(io.ReadAll(conn))) != 1 {
			check(errors.New("the server did not answer"))
		}
		check(conn.Close())
		return 1
	}
}
