package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"zaroz.dev/zaroz/internal/suggest"
)

// field is a place in a document. Reading one that is absent or null gives the zero value. Reading one of the wrong
// type gives that too, and makes the document fail.
type field struct {
	document *document
	path     string
	node     *yaml.Node // nil if the field is not set
	line     int        // its own, or else its parent's
}

func (f field) isSet() bool { return f.node != nil }

func (f field) child(step string, n *yaml.Node) field {
	f.path, f.node = strings.TrimPrefix(f.path+step, "."), nil
	if n != nil && n.ShortTag() != "!!null" {
		f.node, f.line = n, cmp.Or(n.Line, f.line)
	}
	return f
}

func (f field) is(kind yaml.Kind, description string) bool {
	if f.isSet() && f.node.Kind != kind {
		f.fail("must be %s", description)
	}
	return f.isSet() && f.node.Kind == kind
}

func (f field) isMapping() bool { return f.is(yaml.MappingNode, "a map of names and values") }

func (f field) get(keys ...string) field {
	for _, key := range keys {
		var value *yaml.Node
		line := f.line
		if f.isMapping() {
			if i := indexOf(f.node, key); i >= 0 {
				value, line = f.node.Content[i+1], cmp.Or(f.node.Content[i].Line, line)
			}
		}
		f = f.child("."+key, value)
		f.line = line
	}
	return f
}

func (f field) keys() (keys []string) {
	if f.isMapping() {
		for pair := range slices.Chunk(f.node.Content, 2) {
			keys = append(keys, pair[0].Value)
		}
	}
	return keys
}

func (f field) items() (items []field) {
	if f.is(yaml.SequenceNode, "a list, with a dash before each item") {
		for i, n := range f.node.Content {
			if item := f.child("["+strconv.Itoa(i)+"]", n); item.isSet() {
				items = append(items, item)
			}
		}
	}
	return items
}

func (f field) text() string {
	if !f.is(yaml.ScalarNode, "a single value") {
		return ""
	}
	return strings.TrimSpace(f.node.Value)
}

func (f field) number(least, most int) int {
	if !f.isSet() {
		return 0
	}
	n, err := strconv.Atoi(f.text())
	if f.node.ShortTag() == "!!int" {
		err = f.node.Decode(&n)
	}
	if err != nil || n < least || n > most {
		f.fail("must be a whole number from %d to %d, not %.64q", least, most, f.text())
		return least
	}
	return n
}

// percent reads a value such as 20%. It reports false if there is no percent sign.
func (f field) percent(least, most int) (int, bool) {
	digits, found := strings.CutSuffix(f.text(), "%")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	if found && (err != nil || n < least || n > most) {
		f.fail("must be a whole percentage from %d%% to %d%%, not %.64q", least, most, f.text())
		return least, true
	}
	return n, found
}

// truth reads what kubectl takes for true or false.
func (f field) truth() (value bool) {
	if text := f.text(); yaml.Unmarshal([]byte(strings.ToLower(text)), &value) != nil {
		f.fail("must be true or false, not %.64q", text)
	}
	return value
}

// choice returns one of the choices, whatever its case in the document. The first is the default.
func (f field) choice(choices ...string) string {
	text := cmp.Or(f.text(), choices[0])
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	if i < 0 {
		f.fail("%s", suggest.Unknown("value", text, choices))
	}
	return choices[max(i, 0)]
}

// set replaces a key's value, or adds the key at the end. The field must be a mapping.
func (f field) set(key string, value any) {
	if !f.isMapping() {
		return
	}
	if i := indexOf(f.node, key); i >= 0 {
		f.node.Content[i+1] = toNode(value)
	} else {
		f.node.Content = append(f.node.Content, toNode(key), toNode(value))
	}
}

// add appends an item to the list under a key, and creates that list if need be.
func (f field) add(key string, item *yaml.Node) {
	if len(f.get(key).items()) == 0 {
		f.set(key, &yaml.Node{Kind: yaml.SequenceNode})
	}
	if list := f.get(key); list.isSet() {
		list.node.Content = append(list.node.Content, item)
	}
}

func (f field) remove(keys ...string) {
	for _, key := range keys {
		if i := slices.Index(f.keys(), key); i >= 0 {
			f.node.Content = slices.Delete(f.node.Content, 2*i, 2*i+2)
		}
	}
}

// expect notes each key of the mapping but the known ones.
func (f field) expect(known ...string) {
	for _, key := range f.keys() {
		if !slices.Contains(known, key) {
			f.get(key).note("left out: Agones has no such field here%s", suggest.Hint("; did you mean %s?", key, known))
		}
	}
}

// leaveOut notes a field that has no counterpart, unless it is empty.
func (f field) leaveOut(advice string) {
	if f.isSet() && (len(f.node.Content) > 0 || f.node.Value != "") {
		f.note("left out: %s", advice)
	}
}

func (f field) yaml() string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := cmp.Or(encoder.Encode(f.node), encoder.Close()); err != nil {
		f.fail("%s", err)
	}
	return out.String()
}

type note struct {
	line int
	text string
}

func (f field) note(format string, args ...any) {
	f.document.notes = append(f.document.notes, note{f.line, f.message(format, args...)})
}

func (f field) fail(format string, args ...any) {
	message := f.message(format, args...)
	if strings.Contains(f.document.text, "{{") {
		message += "; if this is a template, render it first, as in: helm template CHART | zaroz convert"
	}
	f.document.err = cmp.Or(f.document.err, errors.New(message))
}

// message returns one line that begins with the field's place.
func (f field) message(format string, args ...any) string {
	d, place := f.document, f.document.file
	if d.hasLines && f.line > 0 {
		place += ":" + strconv.Itoa(f.line)
	}
	parts := []string{place, strings.TrimSpace(d.kind + " " + d.name), f.path, fmt.Sprintf(format, args...)}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}
