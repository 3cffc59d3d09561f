package unitdir

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var acceptingValues = map[string]bool{
	"": true, "\n": true, "\r\n": true, "\ufeff": true, "true": true, "TRUE\n": true, "1": true, "'true'": true, "yes": true,
	"false": false, "false\n": false, "False": false, `"false"`: false, "0\n": false, "false \r\n": false, "\t false": false,
	"\ufefffalse\r\n": false, "“false”": false, "false\x00": false, "\u00a0false": false, "off": false, "No": false,
	"\xff\xfeF\x00a\x00l\x00s\x00e\x00\r\x00\n\x00": false, // Windows PowerShell's >
	"\xfe\xff\x000": false,
}

var badValues = []string{"maybe", "fals", "2", "-1", "null", `""`, "true false", "true\nfalse", `{"accepting":false}`, "\xff", strings.Repeat(" ", maxValue+1)}

func TestValues(t *testing.T) {
	for text, want := range acceptingValues {
		got, err := parseValue(accepting, []byte(text))
		require.NoError(t, err, "%q", text)
		require.Equal(t, want, got, "%q", text)
	}
	for _, text := range badValues {
		_, err := parseValue(accepting, []byte(text))
		require.Error(t, err, "%q", text)
	}
}

func TestOnlyAcceptingTakesAValue(t *testing.T) {
	for _, name := range []string{ready, idle, busy, shutdown} {
		for _, text := range []string{"", "\n", "true", "{}", "0", "Thu Dec 31"} {
			_, err := parseValue(name, []byte(text))
			require.NoError(t, err, "%s %q", name, text)
		}
		_, err := parseValue(name, []byte("False\n"))
		require.ErrorContains(t, err, name+" cannot be false")
	}
}

func FuzzValue(f *testing.F) {
	for text := range acceptingValues {
		f.Add([]byte(text))
	}
	for _, text := range badValues {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		value, err := parseValue(accepting, content)
		if err != nil {
			require.Less(t, len(err.Error()), 400, "an error is one short line")
			require.NotContains(t, err.Error(), "\n")
			return
		}
		letters := strings.ToLower(strings.ReplaceAll(string(content), "\x00", ""))
		if strings.Contains(letters, "false") {
			require.False(t, value)
		}
		if strings.Contains(letters, "true") {
			require.True(t, value)
		}
		if text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content); len(text) < maxValue/2 && !strings.Contains(string(text), "\x00") {
			again, err := parseValue(accepting, []byte("\ufeff  "+string(text)+" \r\n"))
			require.NoError(t, err)
			require.Equal(t, value, again, "the way it is saved changes nothing")
		}
	})
}
