package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// UnmarshalJSON leaves out the fields that it cannot read, and names them in Fault.
func (u *Unit) UnmarshalJSON(data []byte) error {
	type plain Unit
	fault, err := decode(data, (*plain)(u))
	u.Fault = cmp.Or(fault, u.Spec.depthFault())
	return err
}

// UnmarshalJSON leaves out the fields that it cannot read, and names them in Fault.
func (a *Allocation) UnmarshalJSON(data []byte) error {
	type plain Allocation
	fault, err := decode(data, (*plain)(a))
	a.Fault = cmp.Or(fault, a.Spec.depthFault())
	return err
}

// UnmarshalJSON leaves out the fields that it cannot read, and names them in Fault.
func (w *Workload) UnmarshalJSON(data []byte) error {
	type plain Workload
	fault, err := decode(data, (*plain)(w))
	w.Fault = cmp.Or(fault, w.Spec.Fault, w.Spec.depthFault())
	return err
}

func decode[T any](data []byte, into *T) (fault string, err error) {
	if kubejson.Unmarshal(data, into) == nil {
		return "", nil
	}
	return decodeValidParts(data, into)
}

// hugeExponent finds strings such as "1e-999999999", which take hours to parse as a quantity.
var hugeExponent = regexp.MustCompile(`"[-+]?[0-9.]+[eE][-+]?[0-9]{4,}"`)

// decodeValidParts decodes an object without the fields that a T cannot hold, and says which those were. It finds them
// by trying each part of the object by itself.
func decodeValidParts[T any](data []byte, into *T) (fault string, err error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return "", err
	}
	var p pruner
	p.keep(object, "", func(value any) bool {
		text, _ := json.Marshal(value) // It has just been decoded.
		return !hugeExponent.Match(text) && kubejson.Unmarshal(text, new(T)) == nil
	})
	if len(p.dropped) > 0 {
		fault = fmt.Sprintf("the wrong type, or a value out of range, in %.200s", strings.Join(p.dropped, ", "))
		data, _ = json.Marshal(object)
	}
	*into = *new(T)
	return fault, kubejson.Unmarshal(data, into)
}

// pruner collects the paths of the values that it has dropped.
type pruner struct{ dropped []string }

// keep removes from value whatever cannot be decoded, and reports whether the rest can. fits tries a value in the place
// that path names.
func (p *pruner) keep(value any, path string, fits func(any) bool) bool {
	if fits(value) {
		return true
	}
	switch value := value.(type) {
	case string:
		// If any text fits here, the field is a string, and the value only looks like a quantity.
		if fits("text") {
			return true
		}
	case []any:
		if fits([]any{}) {
			for i, item := range value {
				if !p.keep(item, fmt.Sprintf("%s[%d]", path, i), func(v any) bool { return fits([]any{v}) }) {
					value[i] = nil
				}
			}
			return true
		}
	case map[string]any:
		if fits(map[string]any{}) {
			for _, key := range slices.Sorted(maps.Keys(value)) {
				// A key is never a quantity, so one that looks like it is tried under another name.
				name := hugeExponent.ReplaceAllString(`"`+key+`"`, `"key"`)
				if !p.keep(value[key], path+"."+key, func(v any) bool { return fits(map[string]any{name[1 : len(name)-1]: v}) }) {
					delete(value, key)
				}
			}
			return true
		}
	}
	p.dropped = append(p.dropped, strings.TrimPrefix(path, "."))
	return false
}
