package userdata

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var accepted = map[string]string{
	"":                               "",
	"\ufeff \r\n":                    "",
	"null":                           "null",
	"\ufeff{\r\n \"a\": [1, 2]\r\n}": `{"a":[1,2]}`,
	"\xff\xfe[\x001\x00]\x00":        `[1]`,
	`{"z": 123456789012345678901234567890, "a": 1.10}`: `{"z":123456789012345678901234567890,"a":1.10}`,
	`"<a> & \\u003c \u003c é"`:                         `"<a> & \\u003c < é"`,
}

func TestUserData(t *testing.T) {
	for text, want := range accepted {
		got, err := Parse([]byte(text))
		require.NoError(t, err, "%q", text)
		require.Equal(t, want, string(got))
	}
}

func TestUnescape(t *testing.T) {
	for escaped, want := range map[string]string{
		`\u003c\u003e\u0026\u2028\u2029`: "<>&\u2028\u2029",
		`a\\u003c\\\u003c`:               `a\\u003c\\<`,
		`\"\u0041\u003e\n`:               `\"\u0041>\n`,
		`\u003`:                          `\u003`,
		`\`:                              `\`,
	} {
		require.Equal(t, want, string(Unescape([]byte(escaped))))
	}
}

func TestBadUserDataNamesTheCauseButNotTheData(t *testing.T) {
	for text, want := range map[string]string{
		"\n{\n  \"é\": Secret}": "user data is not JSON: invalid character looking for beginning of value at line 3, column 8",
		`{'Secret': 1}`:         "user data is not JSON: invalid character looking for beginning of object key string at line 1, column 2",
		`{"Secret": 1`:          "user data is not JSON: unexpected end of JSON input at line 1, column 12",
		`1 Secret`:              "user data is not JSON: invalid character after top-level value at line 1, column 3",
		"\"Secret\nx\"":         "user data is not JSON: invalid character in string literal at line 1, column 8",
		"\"Secr\xe9t\"":         "user data is not UTF-8: save it in that encoding",
	} {
		_, err := Parse([]byte(text))
		require.EqualError(t, err, want)
	}
}

func TestUserDataLimit(t *testing.T) {
	largest := `"` + strings.Repeat("<", MaxSize-2) + `"`
	got, err := Parse([]byte(largest + "\r\n"))
	require.NoError(t, err)
	require.Len(t, got, MaxSize)
	_, err = Parse([]byte("[" + largest + "]"))
	require.EqualError(t, err, "user data is 65538 bytes long, and the limit is 65536")
}

func FuzzUserData(f *testing.F) {
	for text := range accepted {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		data, err := Parse(text)
		if err != nil || data == nil {
			require.Nil(t, data)
			return
		}
		require.True(t, json.Valid(data))
		encoded, err := json.Marshal(data)
		require.NoError(t, err)
		require.Equal(t, string(data), string(Unescape(encoded)))
	})
}

func TestUserDataDepth(t *testing.T) {
	nested := func(depth int, core string) []byte {
		return []byte(strings.Repeat("[", depth) + core + strings.Repeat("]", depth))
	}
	for _, text := range [][]byte{nested(100, "1e999"), nested(99, `{"a": "[{\\\"[{"}, {}, []`)} {
		_, err := Parse(text)
		require.NoError(t, err)
	}
	for _, text := range [][]byte{nested(101, ""), nested(100, "{}"), nested(9998, ""), nested(20000, "")} {
		_, err := Parse(text)
		require.EqualError(t, err, "user data is nested more than 100 levels deep: flatten it")
	}
}
