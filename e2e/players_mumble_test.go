//go:build e2e

package e2e

import (
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// joinMumble speaks Mumble's control channel: protocol buffers over TLS, each after its type and length.
func joinMumble(t *testing.T, conn net.Conn) func() {
	const version, authenticate, ping, reject, serverSync = 0, 2, 3, 4, 5
	type header struct {
		Type   uint16
		Length uint32
	}
	secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) // The server has just made its certificate.
	send := func(kind uint16, message []byte) {
		require.NoError(t, binary.Write(secure, binary.BigEndian, header{kind, uint32(len(message))}))
		_, err := secure.Write(message)
		require.NoError(t, err)
	}
	receive := func(kind uint16) []byte {
		for {
			var h header
			require.NoError(t, binary.Read(secure, binary.BigEndian, &h))
			message := make([]byte, h.Length)
			_, err := io.ReadFull(secure, message)
			require.NoError(t, err)
			require.NotEqualValues(t, reject, h.Type, "%q", message)
			if h.Type == kind {
				return message
			}
		}
	}
	// Each message has only its first field, a number or a string.
	number := func(n uint64) []byte { return binary.AppendUvarint([]byte{0x08}, n) }
	send(version, number(0x010300))
	send(authenticate, []byte("\x0a\x06player"))
	receive(serverSync)

	var timestamp uint64
	return func() {
		timestamp++
		sent := number(timestamp)
		send(ping, sent)
		require.Equal(t, sent, receive(ping)[:len(sent)])
	}
}

// queryMumble asks over UDP how many users the server has, as the client's server list does.
func queryMumble(t *testing.T, conn net.Conn) (users int) {
	const ident = 0x0123456789abcdef
	require.NoError(t, binary.Write(conn, binary.BigEndian, struct {
		Type  uint32
		Ident uint64
	}{0, ident}))
	var answer struct {
		Version                    uint32
		Ident                      uint64
		Users, MaxUsers, Bandwidth uint32
	}
	require.NoError(t, binary.Read(conn, binary.BigEndian, &answer))
	require.EqualValues(t, ident, answer.Ident)
	return int(answer.Users)
}
