// Command crds finishes the CRDs that controller-gen has written into a folder. It changes only the schemas of the
// Kubernetes types that a Workload embeds, where no marker of ours can reach.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

type schema = map[string]any

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: crds FOLDER")
	}
	if err := finish(filepath.Join(os.Args[1], "zaroz.dev_workloads.yaml")); err != nil {
		log.Fatal(err)
	}
}

func finish(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd schema
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	version := at(crd, "spec")["versions"].([]any)[0].(schema)
	spec := at(version, "schema", "openAPIV3Schema", "properties", "spec", "properties")
	for _, name := range []string{"template", "volumeClaimTemplates"} {
		description := at(spec, name)["description"]
		loosen(name, at(spec, name))
		at(spec, name)["description"] = description
	}
	if data, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), data...), 0o644)
}

// at returns the object at a path of keys, or nil.
func at(s schema, path ...string) schema {
	for _, key := range path {
		s, _ = s[key].(schema)
	}
	return s
}

// mayRepeat names the lists in which a pod takes one key twice, although their Go types declare them to be maps.
var mayRepeat = []string{"env", "ports", "imagePullSecrets", "hostAliases"}

// loosen makes a field's schema accept what a pod accepts. It also drops the descriptions, with which the CRD would be
// too large for the annotation that a client-side kubectl apply writes.
func loosen(name string, s schema) {
	if s == nil {
		return
	}
	delete(s, "description")
	if slices.Contains(mayRepeat, name) && s["x-kubernetes-list-type"] == "map" {
		s["x-kubernetes-list-type"] = "atomic"
		delete(s, "x-kubernetes-list-map-keys")
	}
	// A quantity may be a number such as 0.5. A CRD can allow both that and a string only by naming no type.
	if pattern, _ := s["pattern"].(string); s["x-kubernetes-int-or-string"] == true && strings.Contains(pattern, "[KMGTPE]i") {
		delete(s, "anyOf")
		delete(s, "x-kubernetes-int-or-string")
		s["x-kubernetes-preserve-unknown-fields"] = true
	}
	// Manifests that Go programs have printed say creationTimestamp: null.
	if fields := at(s, "properties"); name == "metadata" && fields != nil {
		fields["creationTimestamp"] = schema{"type": "string", "format": "date-time"}
	}
	for field := range at(s, "properties") {
		loosen(field, at(s, "properties", field))
	}
	loosen("", at(s, "items"))
	loosen("", at(s, "additionalProperties"))
}
