package convert

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// walk visits a node and all below it. It follows no alias.
func walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walk(child, visit)
	}
}

// expand returns a copy without aliases and merge keys, so that an edit changes one place, and any part can be printed
// without the rest.
func expand(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return expand(n.Alias)
	}
	out := *n
	out.Anchor, out.Content = "", nil
	if out.Style&yaml.FoldedStyle != 0 {
		out.Style = yaml.LiteralStyle // The encoder adds line breaks to some folded texts.
	}
	var merged []*yaml.Node
	for i := 0; i < len(n.Content); i++ {
		if n.Kind != yaml.MappingNode || i%2 == 1 || n.Content[i].Tag != "!!merge" {
			out.Content = append(out.Content, expand(n.Content[i]))
			continue
		}
		i++
		if from := expand(n.Content[i]); from.Kind == yaml.SequenceNode {
			merged = append(merged, from.Content...)
		} else {
			merged = append(merged, from)
		}
	}
	for _, from := range merged {
		for pair := range slices.Chunk(from.Content, 2) {
			if indexOf(&out, pair[0].Value) < 0 {
				out.Content = append(out.Content, pair...)
			}
		}
	}
	return &out
}

// indexOf returns the place of a key in a mapping's content, or -1. Its value is in the next place.
func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// mapping builds one from keys and values in turn. It leaves out nil, and fields that are not set.
func mapping(pairs ...any) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(pairs, 2) {
		if value := toNode(pair[1]); value != nil {
			n.Content = append(n.Content, toNode(pair[0]), value)
		}
	}
	return n
}

func toNode(value any) *yaml.Node {
	switch value := value.(type) {
	case nil:
		return nil
	case *yaml.Node:
		return value
	case field:
		return value.node
	}
	var n yaml.Node
	_ = n.Encode(value) // Texts, numbers and lists of them always encode.
	return &n
}
