package dev

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func parseAll(input string) (commands []command, problems []string) {
	readCommands(strings.NewReader(input), func(text string) {
		if c, err := parseCommand(text); err != nil {
			problems = append(problems, err.Error())
		} else {
			commands = append(commands, c)
		}
	})
	return commands, problems
}

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my roster.json")
	require.NoError(t, os.WriteFile(file, []byte("\ufeff{\r\n\"a\": [1]}\r\n"), 0o600))
	allocate := command{verb: "allocate", userData: json.RawMessage(`{"a":[1]}`)}
	drain := command{verb: "drain", reason: "scale_down"}
	label := command{verb: "label", labels: labelEdits{"a": new("b"), "x.io/c": nil}}
	for input, want := range map[string]command{
		`allocate {"a":[1]}`:                        allocate,
		"\ufeff  Allocate\t'{\"a\": [1]}' \r\n":     allocate,
		`allocate{"a":[1]}`:                         allocate,
		"allocate {\r\n  \"a\": [\r\n\r\n1]\r\n}\n": allocate,
		`allocate @"` + file + `"`:                  allocate,
		"# a match\n\nallocate\n":                   {verb: "allocate"},
		"\xff\xfeh\x00e\x00l\x00p\x00\r\x00\n\x00":  {verb: "help"},
		"drain scale_down":                          drain,
		`DRAIN "Scale-Down"`:                        drain,
		"drain scale down  90s":                     {verb: "drain", reason: "scale_down", timeout: 90 * time.Second},
		"label a=b x.io/c-":                         label,
		`label a = "b", x.io/c-`:                    label,
	} {
		commands, problems := parseAll(input)
		require.Empty(t, problems, "%q", input)
		require.Equal(t, []command{want}, commands, "%q", input)
	}
}

func TestMistakeGetsOneLineAndCostsNoOtherCommand(t *testing.T) {
	for input, want := range map[string]string{
		"alocate {}":        "did you mean allocate?",
		"\x1b[A":            `unknown command "\x1b"`,
		`{"a": 1}`:          "did you mean allocate JSON?",
		"allocate {a: 1}":   "allocate: user data is not JSON: invalid character looking for beginning of object key string at line 1, column 2",
		`allocate {"a": 1`:  "unexpected end",
		`allocate {"a": 1,`: "unexpected end",
		"allocate @nowhere": "nowhere",
		"allocate \"" + strings.Repeat("x", 1<<20) + `"`: "the limit is 65536",
		"drain":                   "one of: stop, destroy, replace, scale_down",
		"drain stop 30":           "such as 30s",
		"drain stop -1s":          "above 0",
		"drain desroy":            "did you mean destroy?",
		"allocate @" + os.DevNull: "is empty",
		"label":                   "key=value",
		"label mode":              "write key=value",
		"label a=b!":              "63 letters",
		"label =b":                "63 letters",
		"backfill":                "give the new user data",
		"backfill if=full 1":      "if=accepting",
		"backfill revision=0 1":   "revision=1",
		"until idle":              "until busy",
		"release now":             "no argument",
	} {
		commands, problems := parseAll(input + "\nrelease\n")
		require.Len(t, problems, 1, "%.40q", input)
		require.Contains(t, problems[0], want)
		require.NotContains(t, problems[0], "\n")
		require.Equal(t, []command{{verb: "release"}}, commands)
	}
}

func FuzzCommands(f *testing.F) {
	for _, seed := range []string{"allocate {\n\"a\": 1}", "label a=b,c-", "drain 'stop'", "[", "\xff\xfe", "# x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if strings.Contains(input, "@") {
			return // would read whichever file it names
		}
		commands, problems := parseAll(input)
		for _, c := range commands {
			require.Contains(t, verbs, c.verb)
			require.True(t, c.userData == nil || json.Valid(c.userData))
		}
		for _, problem := range problems {
			require.NotContains(t, problem, "\n")
		}
	})
}
