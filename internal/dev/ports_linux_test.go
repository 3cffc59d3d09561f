package dev

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/node/ports"
)

func TestProgramFindsItsPorts(t *testing.T) {
	for policy, numbers := range map[string]ports.Range{"mapped": {First: 11000, Last: 11999}, "passthrough": {First: 12000, Last: 12999}} {
		r := start(t, Options{
			PublicPorts: []string{"control=7777", "voice=7777/udp", "query=7778/udp"}, PortPolicy: policy, PortRange: numbers, PublicHost: "LocalHost.",
			Command: shell(`echo "voice is $(cat ports/voice)"; cat unit.json`),
		})
		port, err := strconv.Atoi(r.expect("voice is "))
		require.NoError(t, err)
		require.True(t, numbers.Contains(port), port)
		const endpoint = `{"name":%q,"protocol":%q,"host":"localhost","port":%d}`
		r.expect(fmt.Sprintf(`"public_endpoints":[`+endpoint+","+endpoint+","+endpoint+"]", "control", "TCP", port, "voice", "UDP", port, "query", "UDP", port+1))
		require.Zero(t, r.end())
		listensOn := map[string]int{"mapped": 7777, "passthrough": port}[policy]
		require.Contains(t, r.all, fmt.Sprintf("localhost:%d/UDP leads to the program's port %d\n", port, listensOn))
	}
}
