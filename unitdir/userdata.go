package unitdir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// ParseUserData reads JSON as people type or save it and returns it compact,
// with every digit kept. Blank text gives nil. An error never quotes the data.
func ParseUserData(text []byte) (json.RawMessage, error) {
	text, err := decodeText(text)
	if err != nil {
		return nil, fmt.Errorf("user data: %w", err)
	}
	if !utf8.Valid(text) {
		return nil, errors.New("user data is not UTF-8: save it in that encoding")
	}
	value := bytes.TrimSpace(text)
	if len(value) == 0 {
		return nil, nil
	}
	if isTooDeep(value) {
		return nil, fmt.Errorf("user data is nested more than %d levels deep: flatten it", MaxUserDataDepth)
	}
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal(value, new(json.RawMessage)), &syntax) {
		upTo := text[:bytes.Index(text, value)+int(syntax.Offset)]
		lastLine := upTo[bytes.LastIndexByte(upTo[:len(upTo)-1], '\n')+1:]
		return nil, fmt.Errorf("user data is not JSON: %s at line %d, column %d",
			quotedCharacter.ReplaceAllString(syntax.Error(), "$1"),
			1+bytes.Count(upTo[:len(upTo)-1], []byte("\n")), utf8.RuneCount(lastLine))
	}
	data, err := compact(value)
	if err == nil && len(data) > MaxUserData {
		return nil, fmt.Errorf("user data is %d bytes long, and the limit is %d", len(data), MaxUserData)
	}
	return data, err
}

// isTooDeep reads as far as the text is JSON.
func isTooDeep(text []byte) bool {
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	for depth := 0; depth <= MaxUserDataDepth; {
		switch token, err := tokens.Token(); {
		case err != nil:
			return false
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
	return true
}

var quotedCharacter = regexp.MustCompile(`^(invalid character) '.+?'+`)

// unescapeHTML undoes what encoding/json does to a RawMessage. Its first pair
// steps over escaped backslashes.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`,
	`\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\u2028`, "\u2028", `\u2029`, "\u2029")

// compact gives a value the same bytes before and after a trip through
// encoding/json, or restoring a View would rewrite user-data.json.
func compact(value []byte) (json.RawMessage, error) {
	var b bytes.Buffer
	if json.Compact(&b, value) != nil {
		return nil, errors.New("user data is not JSON")
	}
	return json.RawMessage(unescapeHTML.Replace(b.String())), nil
}
