package node

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

func TestPublicPorts(t *testing.T) {
	isolate(t)
	book := newPortBook(20000, 20004)
	book.avoid([]uint16{20000})
	tcp, err := net.Listen("tcp", ":20001")
	require.NoError(t, err)
	defer func() { require.NoError(t, tcp.Close()) }()
	udp, err := net.ListenPacket("udp", ":20002")
	require.NoError(t, err)
	defer func() { require.NoError(t, udp.Close()) }()
	game := []lb.Port{gamePort}

	a, err := book.assign("a", game, nil, []api.PublicEndpoint{{Name: "game", Port: 20004}})
	require.NoError(t, err)
	require.Equal(t, []publicPort{{gamePort, 20004}}, a, "the port from before a reboot")

	b, err := book.assign("b", []lb.Port{gamePort, adminPort}, nil, []api.PublicEndpoint{{Name: "game", Port: 20004}})
	require.ErrorContains(t, err, `no public port is left for "admin"`)
	require.Equal(t, []publicPort{{gamePort, 20003}}, b, "the only port that neither the host nor a unit uses")

	_, err = book.assign("a", nil, a, nil)
	require.NoError(t, err)
	b, err = book.assign("b", []lb.Port{gamePort, adminPort}, b, nil)
	require.NoError(t, err)
	require.Equal(t, []publicPort{{gamePort, 20003}, {adminPort, 20004}}, b)
}
