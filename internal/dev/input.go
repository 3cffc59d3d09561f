package dev

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readCommands hands each command's text to use, until that returns false or
// the input ends. JSON may go on over several lines.
func readCommands(input io.Reader, use func(string) bool) {
	lines := bufio.NewReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	var text strings.Builder
	finish := func() bool {
		defer text.Reset()
		first := strings.TrimSpace(text.String())
		return first == "" || first[0] == '#' || use(text.String())
	}
	for {
		line, err := lines.ReadString('\n')
		// A forgotten bracket must not swallow the next command.
		if verb, _ := splitVerb(line); slices.Contains(verbs, verb) && !finish() {
			return
		}
		text.WriteString(line)
		if err == nil && continues(text.String()) {
			continue
		}
		if !finish() || err != nil {
			return
		}
	}
}

// continues reports whether text is an allocate whose JSON was broken over lines on purpose.
func continues(text string) bool {
	verb, rest := splitVerb(text)
	firstLine, _, _ := strings.Cut(rest, "\n")
	if firstLine = strings.TrimSpace(firstLine); verb != "allocate" || strings.TrimRight(firstLine, "{[,") == firstLine {
		return false
	}
	return errors.Is(json.NewDecoder(strings.NewReader(rest)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}
