package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"zaroz.dev/zaroz/api"
)

// Revision returns the name for everything in a Workload that cannot change in a running pod.
//
// Only an edit by the user gives a new revision. The one in the status holds while the spec's generation is the same,
// whatever defaults a later CRD fills in, and after that for as long as the template's hash is the same.
func Revision(w *api.Workload) string {
	status := &w.Status
	if status.Revision != "" && w.Generation > 0 && status.ObservedGeneration == w.Generation {
		return status.Revision
	}
	hash := templateHash(w)
	// The first release stored no hash in the status.
	if status.TemplateHash == hash || status.TemplateHash == "" && status.Revision == legacyHash(w) {
		return status.Revision
	}
	// A template that is put back gets the name that its running pods have.
	if i := slices.IndexFunc(status.GoodTemplates, func(t api.GoodTemplate) bool { return t.TemplateHash == hash }); i >= 0 {
		return status.GoodTemplates[i].Revision
	}
	return hash
}

// templateHash hashes the template as it was written, so that no library's version affects the result.
func templateHash(w *api.Workload) string {
	written := w.Spec.WrittenTemplate
	if written == nil {
		written, _ = json.Marshal(w.Spec.Template) // A template always encodes.
	}
	decoder := json.NewDecoder(bytes.NewReader(written))
	decoder.UseNumber()
	var template any
	_ = decoder.Decode(&template) // It is JSON either way.
	dropBlanks(template)
	return hashWith(w, template)
}

// legacyHash is the revision that the first release gave a template. It depends on the Go types.
func legacyHash(w *api.Workload) string { return hashWith(w, w.Spec.Template) }

func hashWith(w *api.Workload, template any) string {
	parts := []any{template, w.Spec.Readiness, slices.Sorted(slices.Values(w.Spec.PublicPorts))}
	if w.Spec.PortPolicy == api.PortsPassthrough {
		parts = append(parts, w.Spec.PortPolicy)
	}
	encoded, _ := json.Marshal(parts)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:5])
}

// dropBlanks removes the empty values that clients add to a template when they read it and write it back. Other empty
// objects, such as emptyDir, have a meaning.
func dropBlanks(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropBlanks(item)
		}
	case map[string]any:
		maps.DeleteFunc(value, func(key string, field any) bool {
			dropBlanks(field)
			switch field := field.(type) {
			case []any:
				return len(field) == 0
			case map[string]any:
				return len(field) == 0 && slices.Contains([]string{"metadata", "labels", "annotations", "resources"}, key)
			}
			return field == nil
		})
	}
}
