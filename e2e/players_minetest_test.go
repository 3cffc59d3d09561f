//go:build e2e

package e2e

import (
	"bytes"
	"encoding/binary"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The types of Minetest's packets, and of those that are control packets.
const (
	minetestControl, minetestCommand, minetestReliable = 0, 1, 3
	minetestAck, minetestSetPeer, minetestPing         = 0, 1, 2
)

// minetestClient speaks enough of Minetest 5's protocol to log in and be answered.
type minetestClient struct {
	t              *testing.T
	conn           net.Conn
	peer, sequence uint16
	// received has the commands that the server has sent.
	received map[uint16]bool
}

func (m *minetestClient) encode(fields ...any) (packet []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			packet = append(binary.BigEndian.AppendUint16(packet, uint16(len(text))), text...)
			continue
		}
		var err error
		packet, err = binary.Append(packet, binary.BigEndian, field)
		require.NoError(m.t, err)
	}
	return packet
}

func (m *minetestClient) send(channel byte, body []byte) {
	const protocolID = uint32(0x4f457403)
	_, err := m.conn.Write(m.encode(protocolID, m.peer, channel, body))
	require.NoError(m.t, err)
}

// call sends a reliable packet, and reads until the server has acknowledged it and named the client.
func (m *minetestClient) call(body []byte) {
	m.send(0, m.encode(byte(minetestReliable), m.sequence, body))
	acknowledgement := m.encode([]byte{minetestControl, minetestAck}, m.sequence)
	m.sequence++
	for acknowledged := false; !acknowledged || m.peer == 0; {
		packet := make([]byte, 1500)
		n, err := m.conn.Read(packet)
		require.NoError(m.t, err)
		channel, answer := packet[6], packet[7:n]
		acknowledged = acknowledged || bytes.Equal(answer, acknowledgement)
		if answer[0] != minetestReliable {
			continue
		}
		if id, ok := bytes.CutPrefix(answer[3:], []byte{minetestControl, minetestSetPeer}); ok {
			m.peer = binary.BigEndian.Uint16(id)
		} else if answer[3] == minetestCommand {
			m.received[binary.BigEndian.Uint16(answer[4:])] = true
		}
		m.send(channel, []byte{minetestControl, minetestAck, answer[1], answer[2]})
	}
}

// repeatUntil sends a packet again and again until the server has sent the command.
func (m *minetestClient) repeatUntil(command uint16, body []byte) {
	for m.call(body); !m.received[command]; m.call(body) {
		time.Sleep(100 * time.Millisecond)
	}
}

func joinMinetest(t *testing.T, conn net.Conn) func() {
	const initialize, register, hello, accepted = 0x02, 0x50, 0x02, 0x03
	m := &minetestClient{t: t, conn: conn, sequence: 65500, received: map[uint16]bool{}}
	command := func(id uint16, fields ...any) []byte {
		return m.encode(byte(minetestCommand), id, m.encode(fields...))
	}
	ping := []byte{minetestControl, minetestPing}
	m.call(command(0))
	// The server ignores this until its next step, so every client repeats it. The fields are the map's
	// format, no compression, the oldest and the newest protocol, and a name.
	m.repeatUntil(hello, command(initialize, byte(29), uint16(0), uint16(37), uint16(41), "player"))
	m.call(command(register, "salt", "verifier", byte(0)))
	m.repeatUntil(accepted, ping)
	return func() { m.call(ping) }
}
