package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubejson "sigs.k8s.io/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// document is one object of the input, or comments between two.
type document struct {
	file string
	text string // what is printed in its place
	root field
	// hasLines is false if the nodes' line numbers are not those of the file.
	hasLines bool

	agones bool   // whether its API group is one of Agones'
	kind   string // as Agones spells it, for the kinds of Agones
	name   string

	notes []note
	err   error // the first error
}

var (
	// separator takes its line along, unless something follows on it.
	separator = regexp.MustCompile(`(?m)^---(?:[ \t]*\n|[ \t]+|\z)`)
	// gluedComment is a separator for kubectl, though not in YAML. A template that trims its blanks leaves it.
	gluedComment = regexp.MustCompile(`(?m)^---#`)
	header       = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\n)*`)
)

// read splits a file into documents. It takes what kubectl takes: YAML or JSON, in UTF-8 or UTF-16, with or without Lists.
func read(file File) (documents []*document, _ error) {
	text, _, err := transform.String(unicode.BOMOverride(encoding.UTF8Validator), string(file.Data))
	if err != nil {
		return nil, fmt.Errorf("%s:%d: this is not UTF-8: save the file in that encoding", file.Name, strings.Count(text, "\n")+1)
	}
	// Files that were joined with cat have a byte order mark each.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text)
	text = gluedComment.ReplaceAllString(text, "--- #")
	parts, isJSON := fromJSON(text)
	if !isJSON {
		parts = separator.Split(text, -1)
	}
	separators, line := separator.FindAllString(text, -1), 0
	for i, part := range parts {
		d := &document{file: file.Name, text: part, hasLines: !isJSON}
		found := d.parse(line)
		if d.err != nil {
			return nil, d.err
		}
		documents = append(documents, found...)
		if i < len(separators) {
			line += strings.Count(part+separators[i], "\n")
		}
	}
	return documents, nil
}

// fromJSON returns each value of a JSON stream as YAML. It reports false for any other text, and for a key that occurs
// twice, so that this gets its note.
func fromJSON(text string) (parts []string, ok bool) {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return parts, errors.Is(err, io.EOF)
		}
		var value map[string]any
		if twice, err := kubejson.UnmarshalStrict(raw, &value); err != nil || len(twice) > 0 {
			return nil, false
		}
		part, err := kubeyaml.Marshal(value)
		if err != nil {
			return nil, false
		}
		parts = append(parts, string(part))
	}
}

// parse reads the text, which follows so many lines of its file. It returns the document, or the items of a List.
func (d *document) parse(linesBefore int) []*document {
	tree, err := parseOne(d.text)
	if err != nil {
		// The parser puts its line number into the message.
		_, inFile := parseOne(strings.Repeat("\n", linesBefore) + d.text)
		d.failToParse(cmp.Or(inFile, err))
		return nil
	}
	walk(tree, func(n *yaml.Node) { n.Line += linesBefore })
	d.root = field{document: d}
	if len(tree.Content) > 0 {
		d.root = d.root.child("", tree.Content[0])
	}
	return d.identify()
}

// parseOne is like yaml.Unmarshal, but does not ignore what follows the first document.
func parseOne(text string) (*yaml.Node, error) {
	var tree yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&tree)
	if err == nil {
		err = cmp.Or(decoder.Decode(new(yaml.Node)), errors.New("two documents need a line with --- between them"))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return &tree, err
}

func (d *document) identify() (documents []*document) {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
	}
	if !d.root.isSet() {
		return []*document{d}
	}
	if d.root.node.Kind != yaml.MappingNode {
		d.root.fail("this is no Kubernetes object, which begins with apiVersion and kind")
		return nil
	}
	if err := d.root.node.Decode(&head); err != nil {
		d.failToParse(err)
		return nil
	}
	group, version, _ := strings.Cut(strings.ToLower(strings.TrimSpace(head.APIVersion)), "/")
	d.kind, d.agones = strings.TrimSpace(head.Kind), group == agonesGroup || strings.HasSuffix(group, "."+agonesGroup)
	isList := strings.HasSuffix(strings.ToLower(d.kind), "list") && (d.agones || group == "v1") && strings.Contains(d.text, agonesGroup)
	if d.agones && !isList {
		d.keepLastKeys()
	}
	if d.agones || isList {
		// Decoding finds the other keys that occur twice, and aliases that expand would never finish with.
		if err := d.root.node.Decode(new(any)); err != nil {
			d.failToParse(err)
			return nil
		}
		d.root.node = expand(d.root.node)
	}
	if isList {
		for _, item := range d.root.get("items").items() {
			part := &document{file: d.file, text: item.yaml(), hasLines: d.hasLines}
			part.root = field{document: part}.child("", item.node)
			documents = append(documents, part.identify()...)
			d.err = cmp.Or(d.err, part.err)
		}
		return documents
	}
	var named struct{ Metadata struct{ Name yaml.Node } }
	_ = d.root.node.Decode(&named) // Other kinds may have any shape, and the name is only for messages.
	d.name = named.Metadata.Name.Value
	for _, kind := range []string{fleetKind, serverKind, autoscalerKind} {
		switch {
		case !strings.EqualFold(d.kind, kind):
		case d.agones && version == "v1":
			d.kind, d.name = kind, cmp.Or(d.root.get("metadata", "name").text(), d.root.get("metadata", "generateName").text())
		case d.agones || group == "":
			d.root.get("apiVersion").fail("must be agones.dev/v1, or autoscaling.agones.dev/v1 for a FleetAutoscaler")
		}
	}
	return []*document{d}
}

// keepLastKeys reads a key that occurs twice as kubectl does. At the top that stays an error, since it means that a
// separator is missing.
func (d *document) keepLastKeys() {
	walk(d.root.node, func(n *yaml.Node) {
		if n == d.root.node || n.Kind != yaml.MappingNode {
			return
		}
		for i := len(n.Content) - 4; i >= 0; i -= 2 {
			if key := n.Content[i]; key.Value != "" && key.Tag != "!!merge" && indexOf(&yaml.Node{Content: n.Content[i+2:]}, key.Value) >= 0 {
				d.root.child("", key).note("left out: the key %.64q occurs again, and kubectl takes the last", key.Value)
				n.Content = slices.Delete(n.Content, i, i+2)
			}
		}
	})
}

func (d *document) failToParse(err error) {
	var several *yaml.TypeError
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if errors.As(err, &several) {
		cause = several.Errors[0]
	}
	field{document: d}.fail("%s", cause)
}
