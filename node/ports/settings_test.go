package ports

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRangeAsPeopleTypeIt(t *testing.T) {
	for _, text := range []string{"7000-8000", " 7000 - 8000\r\n", `"7000-8000"`, "7000:8000", "7000..8000", "7000\u00a0–\u00a08000", "\ufeff07000-8000"} {
		var r Range
		assert.NoError(t, r.Set(text), text)
		assert.Equal(t, Range{7000, 8000}, r, text)
	}
	var one Range
	assert.NoError(t, one.Set("65535"))
	assert.Equal(t, Range{65535, 65535}, one)

	for text, cause := range map[string]string{
		"": "such as 20000-29999", "7000-": "such as", "7000-7100,7200-7300": "one range", "7,000-8,000": "such as", "-5": "such as",
		"0-100": "from 1 to 65535", "60000-70000": "from 1 to 65535", "8000-7000": "the lower number comes first: 7000-8000",
	} {
		assert.ErrorContains(t, new(Range).Set(text), cause, text)
	}
}

func TestHostAsPeopleTypeIt(t *testing.T) {
	for want, texts := range map[string][]string{
		"":                      {"", " \n", `""`},
		"play.example.com":      {"play.example.com", " Play.Example.COM.\r\n", `"play.example.com"`, "\ufeffplay.example.com\u00a0"},
		"xn--bcher-kva.example": {"Bücher.example", "xn--bcher-kva.example"},
		"r3--node-1":            {"R3--Node-1"},
		"203.0.113.7":           {" 203.0.113.7 ", "203.0.113.7.", "[203.0.113.7]", "::ffff:203.0.113.7"},
		"2001:db8::7":           {"2001:DB8:0:0::7", "[2001:db8::7]", "[ 2001:db8::7 ]"},
	} {
		for _, text := range texts {
			got, err := ParseHost(text)
			assert.NoError(t, err, text)
			assert.Equal(t, want, got, text)
		}
	}
	for cause, texts := range map[string][]string{
		"is a URL":                 {"https://play.example.com", "udp://203.0.113.7:7777", "play.example.com/"},
		"has a port":               {"play.example.com:7777", "203.0.113.7:7777", "[2001:db8::7]:7777"},
		"is a range":               {"203.0.113.7/32", "2001:db8::/64"},
		"more than one word":       {"a.example.com,b.example.com", "203.0.113.7 2001:db8::7"},
		"that players can connect": {"0.0.0.0", "::", "224.0.0.1", "fe80::1%eth0"},
		"cannot end in a number":   {"203.0.113.256", "203.0.113", "203.000.113.007", "7777"},
		"neither an IP address nor a DNS name": {
			"*.example.com", "a..example.com", "play.example.com..", "-a.example.com", "a-.example.com", "$(NODE_IP)", "2001:db8:::g", ".", "[]", strings.Repeat("a", 64) + ".com",
		},
	} {
		for _, text := range texts {
			host, err := ParseHost(text)
			assert.ErrorContains(t, err, cause, text)
			assert.Empty(t, host, text)
		}
	}
}
