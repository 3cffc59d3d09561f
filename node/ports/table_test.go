package ports

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// newTable returns a Table that sees no socket, and searches from the start of its range.
func newTable(first, last uint16) *Table {
	t := NewTable(Range{first, last})
	t.Bound, t.origin = func(Claim) bool { return false }, 0
	return t
}

// parse reads ports such as "7777/UDP", which may be followed by "=PUBLIC" or "@HOSTPORT", or both in that order.
func parse(text string) (ports []Port) {
	for i, word := range strings.Fields(text) {
		p := Port{Name: string(rune('a' + i))}
		word, hostPort, _ := strings.Cut(word, "@")
		word, public, _ := strings.Cut(word, "=")
		_, _ = fmt.Sscanf(word, "%d/%s", &p.Container, &p.Protocol)
		_, _ = fmt.Sscan(public, &p.Public)
		_, _ = fmt.Sscan(hostPort, &p.HostPort)
		ports = append(ports, p)
	}
	return ports
}

// numbers lists the public numbers. A displaced one is negative.
func numbers(r Result) (list []int) {
	for _, p := range r.Ports {
		if list = append(list, int(p.Public)); p.Displaced {
			list[len(list)-1] *= -1
		}
	}
	return list
}

func TestAssign(t *testing.T) {
	hostPort := func(protocol string, n uint16) Claims { return Claims{{protocol, n}: "a hostPort"} }
	for name, c := range map[string]struct {
		ports, others string
		last          uint16 // of the range, which begins at 100
		claims        Claims
		socket        Claim
		request       Request
		want          []int
		fault, moved  string
	}{
		"TCP and UDP share a number":     {ports: "7777/TCP 7777/UDP 7778/UDP", want: []int{100, 100, 101}},
		"neighbours, in any order":       {ports: "27961/UDP 27960/UDP", want: []int{101, 100}},
		"a chain of gaps up to 16":       {ports: "1000/UDP 1016/UDP 1032/TCP 1049/TCP", want: []int{100, 116, 132, 101}},
		"the ends of the numbers":        {ports: "1/UDP 65535/UDP 65534/UDP", want: []int{100, 102, 101}},
		"a pattern straddles others":     {ports: "10/UDP 12/UDP", others: "1/UDP=101", want: []int{100, 102}},
		"a pattern skips a small hole":   {ports: "10/UDP 11/UDP", others: "1/UDP=101", want: []int{102, 103}},
		"a claim in the other protocol":  {ports: "10/UDP", claims: hostPort("TCP", 100), want: []int{101}},
		"a socket in the other protocol": {ports: "10/UDP 11/UDP", socket: Claim{"TCP", 101}, want: []int{102, 103}},
		"numbers to avoid":               {ports: "10/UDP 11/UDP", request: Request{Avoid: []uint16{101}}, want: []int{102, 103}},
		"the last pod's numbers":         {ports: "10/UDP 11/UDP", request: Request{Prefer: map[string]uint16{"b": 150}}, want: []int{149, 150}},
		"which are taken":                {ports: "10/UDP", others: "1/UDP=150", request: Request{Prefer: map[string]uint16{"a": 150}}, want: []int{100}},
		"which are out of range":         {ports: "10/UDP", request: Request{Prefer: map[string]uint16{"a": 99}}, want: []int{100}},

		"no room gives no part":    {ports: "1/TCP 50/UDP 51/UDP 90/UDP@8000", last: 102, others: "1/UDP=101", fault: "100-102 has no room on this node for b (50/UDP), c (51/UDP)"},
		"too wide for the range":   {ports: "10/UDP 20/UDP", last: 109, fault: "can never fit the public port range 100-109: they span 11 numbers, and it has 10"},
		"too many for the range":   {ports: "10/UDP 10/TCP 50/UDP 90/UDP", last: 101, fault: "can never fit the public port range 100-101: they need 3 numbers"},
		"exactly the range's size": {ports: "10/UDP 19/UDP", last: 109, want: []int{100, 109}},

		"numbers without a pattern stay":  {ports: "10/TCP=160 10/UDP=120 11/UDP=25000", request: Request{Started: true}, want: []int{160, 120, 25000}},
		"an added port joins":             {ports: "10/UDP=150 10/TCP 8/UDP", request: Request{Started: true}, want: []int{150, 150, 148}},
		"it joins its nearest neighbour":  {ports: "10/UDP=150 20/UDP=120 19/UDP", request: Request{Started: true}, want: []int{150, 120, 119}},
		"it shares outside the range":     {ports: "10/UDP=500 10/TCP 11/UDP", request: Request{Started: true}, want: []int{500, 500, 100}},
		"its number is another unit's":    {ports: "10/UDP=150 11/UDP", others: "1/TCP=151", request: Request{Started: true}, want: []int{150, 100}},
		"its number is another port's":    {ports: "10/UDP=150 90/UDP=151 11/UDP", request: Request{Started: true}, want: []int{150, 151, 100}},
		"its number is claimed":           {ports: "10/UDP=150 10/TCP", claims: hostPort("TCP", 150), request: Request{Started: true}, want: []int{150, 100}},
		"it finds no room, and none goes": {ports: "10/UDP=100 10/TCP 11/UDP", last: 100, request: Request{Started: true}, want: []int{100}, fault: "no room"},

		"a hostPort of its own":         {ports: "10/UDP@7000 11/UDP", claims: hostPort("UDP", 7000), want: []int{7000, 100}},
		"a hostPort within the range":   {ports: "10/UDP@150 10/TCP 11/UDP", claims: hostPort("UDP", 150), want: []int{150, 150, 151}},
		"a number from before it stays": {ports: "10/UDP=150@7000", claims: hostPort("UDP", 7000), request: Request{Started: true}, want: []int{150}},

		"the pattern gives way": {
			ports: "10/UDP=100 11/UDP=101 90/TCP=110", claims: hostPort("UDP", 101), request: Request{Started: true},
			want: []int{102, 103, 110}, moved: "101/UDP, the public port of b, is now a hostPort",
		},
		"not to another protocol": {ports: "10/UDP=100", claims: hostPort("TCP", 100), request: Request{Started: true}, want: []int{100}},
		"with nowhere to go": {
			ports: "10/UDP=100 11/UDP=101", last: 101, claims: hostPort("UDP", 101), request: Request{Started: true},
			want: []int{100, -101}, fault: "is now a hostPort, and the public port range 100-101 has no room",
		},
		"passthrough cannot move": {
			ports: "10/UDP=100 11/UDP=101", claims: hostPort("UDP", 101), request: Request{Started: true, Passthrough: true},
			want: []int{100, -101}, fault: "only a new pod",
		},
		"before its start it can":   {ports: "10/UDP=100", claims: hostPort("UDP", 100), request: Request{Passthrough: true}, want: []int{101}, moved: "hostPort"},
		"a socket since the reboot": {ports: "10/UDP=100", socket: Claim{"UDP", 100}, want: []int{101}, moved: "a program on the node"},
		"two records with a number": {ports: "10/UDP=100", others: "1/TCP=100", request: Request{Started: true}, want: []int{101}, moved: "another unit"},
	} {
		t.Run(name, func(t *testing.T) {
			table := newTable(100, 199)
			if c.last != 0 {
				table = newTable(100, c.last)
			}
			table.Bound = func(claim Claim) bool { return claim == c.socket }
			table.SetClaims(c.claims)
			table.Restore("other", parse(c.others))
			c.request.Ports = parse(c.ports)
			table.Restore("unit", c.request.Ports)

			got := table.Assign("unit", c.request)
			require.Equal(t, c.want, numbers(got))
			for want, text := range map[*string]string{&c.fault: got.Fault, &c.moved: got.Moved} {
				require.Contains(t, text, *want)
				require.Equal(t, *want == "", text == "", text)
			}
			require.Subset(t, append(c.want, -1), managed(table, "unit", got), "the table holds a number that the unit was not given")
			table.Release("unit")
			require.Len(t, table.owners, len(parse(c.others)))
		})
	}
}

// managed lists the numbers that the table holds for an owner, but for those that are displaced in r.
func managed(t *Table, owner string, r Result) (list []int) {
	for _, n := range t.held[owner] {
		if !slices.Contains(numbers(r), -int(n)) {
			list = append(list, int(n))
		}
	}
	return list
}

func TestNumberThatWasGivenUpRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := newTable(100, 102)
		take := func(owner string) int {
			time.Sleep(time.Second)
			return numbers(table.Assign(owner, Request{Ports: parse("7777/UDP")}))[0]
		}
		require.Equal(t, []int{100, 101}, []int{take("a"), take("b")})
		table.Release("b")
		time.Sleep(time.Second)
		table.Release("a")
		require.Equal(t, []int{102, 101, 100}, []int{take("c"), take("d"), take("e")}, "an unused number, and then the one that has rested longest")

		table.Release("c")
		time.Sleep(time.Second)
		table.Release("e")
		time.Sleep(restTime)
		require.Equal(t, 100, take("f"), "after their rest, the numbers are packed again")
	})
}

func TestPatternsOfOneShapeFillTheRangeFromAnyOrigin(t *testing.T) {
	for origin := range 30 {
		table := newTable(100, 129)
		table.origin = origin
		random := rand.New(rand.NewPCG(1, uint64(origin)))
		for i := range 200 {
			owner := fmt.Sprint(i)
			if i >= 10 {
				owner = fmt.Sprint(random.IntN(10))
				table.Release(owner)
			}
			require.Empty(t, table.Assign(owner, Request{Ports: parse("1/UDP 2/UDP 3/TCP")}).Fault, "origin %d, unit %d", origin, i)
		}
	}
}

// Numbers that were picked at random would often leave no run of five at this load.
func TestMixedPatternsKeepFitting(t *testing.T) {
	shapes := []string{"1/UDP", "1/UDP", "1/UDP 1/TCP 2/UDP", "1/UDP 2/UDP 3/UDP 4/UDP 5/UDP", "1/UDP 2/UDP 16/TCP 500/TCP"}
	synctest.Test(t, func(t *testing.T) {
		table, random := newTable(1000, 1999), rand.New(rand.NewPCG(1, 2))
		var units []string
		for i := range 5000 {
			for time.Sleep(3 * time.Second); len(table.owners) > 700; {
				leaves := random.IntN(len(units))
				table.Release(units[leaves])
				units = slices.Delete(units, leaves, leaves+1)
			}
			units = append(units, fmt.Sprint(i))
			require.Empty(t, table.Assign(fmt.Sprint(i), Request{Ports: parse(shapes[random.IntN(len(shapes))])}).Fault, "unit %d", i)
		}
	})
}

func TestSocketsOfTheHostAreLeftAlone(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer udp.Close()
	for _, port := range []int{tcp.Addr().(*net.TCPAddr).Port, udp.LocalAddr().(*net.UDPAddr).Port} {
		table := NewTable(Range{uint16(port), uint16(port)})
		require.Contains(t, table.Assign("unit", Request{Ports: parse("7777/UDP")}).Fault, "no room")
	}
}

func TestClaimsConcernOnlyTheOwnersOfTheirNumbers(t *testing.T) {
	table := newTable(100, 199)
	table.Restore("a", parse("1/UDP=100"))
	table.Restore("b", parse("1/UDP=101"))
	require.Empty(t, table.SetClaims(Claims{{"TCP", 30000}: "a node port"}))
	require.Equal(t, []string{"b"}, table.SetClaims(Claims{{"UDP", 101}: "a hostPort"}))
	require.Empty(t, table.SetClaims(Claims{{"UDP", 101}: "a hostPort", {"UDP", 102}: "a hostPort"}))
	require.Equal(t, []string{"b"}, table.SetClaims(nil))
}
