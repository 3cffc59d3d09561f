package userdata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of user data: its length in bytes, and how deep its arrays and objects may be nested.
const (
	MaxSize  = 64 << 10
	MaxDepth = 100
)

// The errors of Check that callers tell apart.
var (
	ErrTooDeep = fmt.Errorf("user data is nested more than %d levels deep: flatten it", MaxDepth)
	ErrSyntax  = errors.New("user data is not JSON")
	ErrTooLong = fmt.Errorf("the limit is %d", MaxSize)
)

// Parse reads JSON as people type or save it, checks it, and returns it compact
// with every digit kept. Blank text gives nil.
func Parse(text []byte) (json.RawMessage, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("user data is not UTF-8: save it in that encoding")
	}
	value := bytes.TrimSpace(text)
	if len(value) == 0 {
		return nil, nil
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		// The leading blanks stay, so that the error has the right line and column.
		return nil, Check(text[:bytes.Index(text, value)+len(value)])
	}
	data := Unescape(compact.Bytes())
	if err := checkLimits(data); err != nil {
		return nil, err
	}
	return data, nil
}

// Check returns an error unless text is JSON within the limits.
func Check(text []byte) error {
	var syntax *json.SyntaxError
	if json.Valid(text) || TooDeep(text) || !errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		return checkLimits(text)
	}
	before := text[:max(syntax.Offset-1, 0)]
	line := text[bytes.LastIndexByte(before, '\n')+1 : syntax.Offset]
	return fmt.Errorf("%w: %s at line %d, column %d", ErrSyntax, quotedCharacter.ReplaceAllString(syntax.Error(), "$1"),
		1+bytes.Count(before, []byte("\n")), utf8.RuneCount(line))
}

func checkLimits(text []byte) error {
	switch {
	case TooDeep(text):
		return ErrTooDeep
	case len(text) > MaxSize:
		return fmt.Errorf("user data is %d bytes long, and %w", len(text), ErrTooLong)
	}
	return nil
}

var quotedCharacter = regexp.MustCompile(`^(invalid character) '.+?'+`)

// TooDeep reports whether text is nested deeper than MaxDepth.
func TooDeep(text []byte) bool {
	var n Nesting
	return slices.ContainsFunc(text, func(b byte) bool { return n.Step(b) > MaxDepth })
}

// Nesting tracks the depth of a JSON text byte by byte.
type Nesting struct {
	depth             int
	inString, escaped bool
}

// Step takes the next byte, and returns how many arrays and objects are open after it.
func (n *Nesting) Step(b byte) int {
	switch {
	case n.escaped:
		n.escaped = false
	case b == '"':
		n.inString = !n.inString
	case n.inString:
		n.escaped = b == '\\'
	case b == '[' || b == '{':
		n.depth++
	case b == ']' || b == '}':
		n.depth--
	}
	return n.depth
}

// Unescape undoes the HTML escapes that encoding/json adds. Without it, user data that was
// restored from a checkpoint would have other bytes, and the program's file would be rewritten.
func Unescape(text []byte) []byte {
	const length = len(`\u003c`)
	plain := make([]byte, 0, len(text))
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i+length > len(text) {
			return append(plain, text...)
		}
		if character, ok := htmlEscapes[string(text[i:i+length])]; ok {
			plain, text = append(append(plain, text[:i]...), character...), text[i+length:]
		} else {
			plain, text = append(plain, text[:i+2]...), text[i+2:] // The next byte may be a backslash that starts nothing.
		}
	}
}

var htmlEscapes = map[string]string{`\u003c`: "<", `\u003e`: ">", `\u0026`: "&", `\u2028`: "\u2028", `\u2029`: "\u2029"}
