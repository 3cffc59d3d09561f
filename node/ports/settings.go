package ports

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// Range is the port numbers from First to Last. It can be the value of a flag.
type Range struct{ First, Last uint16 }

// The default ranges: of public ports, and of Kubernetes' node ports.
var (
	DefaultRange         = Range{20000, 29999}
	DefaultNodePortRange = Range{30000, 32767}
)

// trim removes the blanks and quotes that come with a pasted value.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'\ufeff", r) })
}

var rangeSyntax = regexp.MustCompile(`^(\d+)(?:[\s\pZ]*(?:[\p{Pd}:]|\.\.)[\s\pZ]*(\d+))?$`)

// Set reads FIRST-LAST, or one number.
func (r *Range) Set(text string) error {
	match := rangeSyntax.FindStringSubmatch(trim(text))
	if match == nil {
		return fmt.Errorf("write one range of ports, such as %v", DefaultRange)
	}
	if match[2] == "" {
		match[2] = match[1]
	}
	first, firstErr := strconv.ParseUint(match[1], 10, 16)
	last, lastErr := strconv.ParseUint(match[2], 10, 16)
	switch {
	case firstErr != nil || lastErr != nil || first == 0:
		return fmt.Errorf("ports go from 1 to %d", 1<<16-1)
	case first > last:
		return fmt.Errorf("the lower number comes first: %d-%d", last, first)
	}
	*r = Range{uint16(first), uint16(last)}
	return nil
}

func (r Range) String() string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

// Type names the value in a flag's help.
func (Range) Type() string { return "range" }

// Overlaps reports whether the ranges have a number in common.
func (r Range) Overlaps(other Range) bool { return r.First <= other.Last && other.First <= r.Last }

// Contains reports whether n is in the range.
func (r Range) Contains(n int) bool { return int(r.First) <= n && n <= int(r.Last) }

func (r Range) size() int { return int(r.Last) - int(r.First) + 1 }

var (
	// IDNA's own rule on hyphens would refuse names that are in use, such as r3--node. So dnsLabels checks those.
	dnsNames  = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true), idna.CheckHyphens(false))
	dnsLabels = regexp.MustCompile(`^[^-.]([^.]*[^-.])?(\.[^-.]([^.]*[^-.])?)*$`)
)

// ParseHost returns the usual form of a DNS name or an IP address that somebody has typed, or "" for blank text.
func ParseHost(text string) (string, error) {
	host := trim(text)
	if host == "" {
		return "", nil
	}
	refuse := func(cause string) (string, error) { return "", fmt.Errorf("%.80q %s", host, cause) }
	bare := strings.TrimSuffix(host, ".")
	if strings.HasPrefix(bare, "[") && strings.HasSuffix(bare, "]") {
		bare = trim(bare[1 : len(bare)-1])
	}
	if addr, err := netip.ParseAddr(bare); err == nil {
		if addr = addr.Unmap(); addr.IsUnspecified() || addr.IsMulticast() || addr.Zone() != "" {
			return refuse("is not an address that players can connect to")
		}
		return addr.String(), nil
	}
	_, port, splitErr := net.SplitHostPort(bare)
	_, portErr := strconv.ParseUint(port, 10, 16)
	_, prefixErr := netip.ParsePrefix(bare)
	name, nameErr := dnsNames.ToASCII(bare)
	switch {
	case prefixErr == nil:
		return refuse("is a range of addresses: leave out the slash and what follows it")
	case strings.Contains(bare, "/"):
		return refuse("is a URL: write only its host")
	case strings.ContainsFunc(bare, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' }):
		return refuse("is more than one word: write one DNS name or IP address")
	case splitErr == nil && portErr == nil:
		return refuse("has a port: write only the host, since each unit has ports of its own")
	case nameErr != nil || !dnsLabels.MatchString(name):
		return refuse("is neither an IP address nor a DNS name")
	case strings.Trim(name[strings.LastIndex(name, ".")+1:], "0123456789") == "":
		return refuse("is not an IP address, and a DNS name cannot end in a number")
	}
	return name, nil
}
