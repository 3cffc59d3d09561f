//go:build bench

package main

import (
	"net"
	"os"

	"golang.org/x/net/ipv4"
)

// A TCP client's first byte says what it wants.
const (
	wantAnswer = 'a' // one byte back, and then the end
	wantSink   = 's' // all else is read and dropped
)

const (
	batchSize    = 32
	datagramSize = 64
	chunkSize    = 128 << 10
)

func serve(ports []string) {
	for _, port := range ports {
		go echo(ipv4.NewPacketConn(must(net.ListenPacket("udp4", ":"+port))))
		config := net.ListenConfig{KeepAlive: -1}
		config.SetMultipathTCP(false)
		go accept(must(config.Listen(background, "tcp4", ":"+port)))
	}
	if _, err := os.Stat(signals); err == nil {
		signal("ready")
		awaitDrain()
		return
	}
	select {}
}

func newBatch() []ipv4.Message {
	batch := make([]ipv4.Message, batchSize)
	for i := range batch {
		batch[i].Buffers = [][]byte{make([]byte, datagramSize)}
	}
	return batch
}

func echo(conn *ipv4.PacketConn) {
	for batch := newBatch(); ; {
		sendAll(conn, batch[:must(conn.ReadBatch(batch, 0))])
	}
}

func sendAll(conn *ipv4.PacketConn, batch []ipv4.Message) {
	for len(batch) > 0 {
		batch = batch[must(conn.WriteBatch(batch, 0)):]
	}
}

func accept(listener net.Listener) {
	for {
		go serveConn(must(listener.Accept()))
	}
}

func serveConn(conn net.Conn) {
	defer conn.Close()
	want := []byte{0}
	_, err := conn.Read(want)
	if want[0] != wantSink {
		_, _ = conn.Write(want) // the client fails without it
		return
	}
	for chunk := make([]byte, chunkSize); err == nil; {
		_, err = conn.Read(chunk)
	}
}
