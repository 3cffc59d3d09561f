package dev

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readCommands calls use with the text of each command. JSON may go on over several lines.
func readCommands(input io.Reader, use func(string)) {
	lines := bufio.NewReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	var text strings.Builder
	finish := func() {
		if trimmed := strings.TrimSpace(text.String()); trimmed != "" && trimmed[0] != '#' {
			use(text.String())
		}
		text.Reset()
	}
	for ended := false; !ended; {
		line, err := lines.ReadString('\n')
		if verb, _ := splitVerb(line); slices.Contains(verbs, verb) {
			finish() // a forgotten bracket must not swallow this command
		}
		text.WriteString(line)
		if ended = err != nil; ended || !continues(text.String()) {
			finish()
		}
	}
}

// conditions are what may stand between backfill and its JSON.
var conditions = regexp.MustCompile(`^(?:\w+=\w*\s*)*`)

// continues reports whether text is a command whose JSON was broken over lines on purpose.
func continues(text string) bool {
	verb, rest := splitVerb(text)
	rest = conditions.ReplaceAllString(rest, "")
	firstLine, _, _ := strings.Cut(rest, "\n")
	takesJSON := verb == "allocate" || verb == "join" || verb == "backfill"
	if firstLine = strings.TrimSpace(firstLine); !takesJSON || strings.TrimRight(firstLine, "{[,") == firstLine {
		return false
	}
	return errors.Is(json.NewDecoder(strings.NewReader(rest)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}
