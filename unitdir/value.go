package unitdir

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errValueSize = fmt.Errorf("the value is longer than %d bytes", maxValue)

// parseValue reads the content of a signal's file or request.
func parseValue(name string, content []byte) (bool, error) {
	if len(content) > maxValue {
		return false, errValueSize
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return false, fmt.Errorf("decode text: %w", err)
	}
	// C programs tend to write the string's terminator too.
	given := strings.TrimSpace(strings.TrimRight(string(text), "\x00"))
	word := strings.ToLower(strings.TrimSpace(strings.Trim(given, `"'“”‘’`)))
	if name != accepting {
		// The content is ignored, but a program that writes false means the opposite of the signal.
		if word == "false" {
			return false, fmt.Errorf("%s cannot be false: only accepting takes a value", name)
		}
		return true, nil
	}
	if given == "" {
		return true, nil
	}
	switch word {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("accepting takes true or false, not %.32q", given)
}
