package ports

import (
	"net"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/record"
)

func TestPublicPorts(t *testing.T) {
	// The thread ends with the test, and its network namespace with it.
	runtime.LockOSThread()
	require.NoError(t, unix.Unshare(unix.CLONE_NEWNET), "this test needs root")
	gamePort, adminPort := lb.Port{Name: "game", Protocol: lb.UDP, Number: 7777}, lb.Port{Name: "admin", Protocol: lb.TCP, Number: 8080}
	table := NewTable(20000, 20004)
	table.Avoid([]uint16{20000})
	tcp, err := net.Listen("tcp", ":20001")
	require.NoError(t, err)
	defer func() { require.NoError(t, tcp.Close()) }()
	udp, err := net.ListenPacket("udp", ":20002")
	require.NoError(t, err)
	defer func() { require.NoError(t, udp.Close()) }()
	game := []lb.Port{gamePort}

	a, err := table.Assign("a", game, nil, []api.PublicEndpoint{{Name: "game", Port: 20004}})
	require.NoError(t, err)
	require.Equal(t, []record.PublicPort{{Port: gamePort, NodePort: 20004}}, a, "the port from before a reboot")

	b, err := table.Assign("b", []lb.Port{gamePort, adminPort}, nil, []api.PublicEndpoint{{Name: "game", Port: 20004}})
	require.ErrorContains(t, err, `no public port is left for "admin"`)
	require.Equal(t, []record.PublicPort{{Port: gamePort, NodePort: 20003}}, b, "the only port that neither the host nor a unit uses")

	_, err = table.Assign("a", nil, a, nil)
	require.NoError(t, err)
	b, err = table.Assign("b", []lb.Port{gamePort, adminPort}, b, nil)
	require.NoError(t, err)
	require.Equal(t, []record.PublicPort{{Port: gamePort, NodePort: 20003}, {Port: adminPort, NodePort: 20004}}, b)
}
