package convert

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	agonesGroup    = "agones.dev"
	fleetKind      = "Fleet"
	serverKind     = "GameServer"
	autoscalerKind = "FleetAutoscaler"
)

// File is one input. Its name appears in notes and errors.
type File struct {
	Name string
	Data []byte
}

// Result is what the input comes to.
type Result struct {
	// Manifest is YAML, with the documents in the order of the input.
	Manifest string
	// Notes has a line for each thing that was left out or works differently.
	Notes []string
	// Workloads is how many the manifest has gained.
	Workloads int
}

// Convert converts the files together, so a FleetAutoscaler may be in another one than its Fleet.
func Convert(files []File, health Health) (result Result, _ error) {
	var documents []*document
	for _, file := range files {
		found, err := read(file)
		if err != nil {
			return Result{}, err
		}
		documents = append(documents, found...)
	}
	if !slices.ContainsFunc(documents, func(d *document) bool { return d.root.isSet() }) {
		return Result{}, errors.New("the input has no objects")
	}
	autoscalers := pairAutoscalers(documents)
	made := map[[2]string]*document{}
	for _, d := range documents {
		switch {
		case d.agones && (d.isOwnedBy(fleetKind) || d.isOwnedBy("GameServerSet")):
			d.root.note("left out: it belongs to a Fleet, whose Workload starts units of its own")
			d.text = ""
		case d.is(autoscalerKind):
			d.text = ""
		case d.is(serverKind) && d.root.get("metadata", "annotations", agonesGroup+"/dev-address").isSet():
			d.root.note("left out: it stands for a server outside the cluster; run that with zaroz dev")
			d.text = ""
		case d.is(fleetKind), d.is(serverKind):
			name := workloadName(d)
			key := [2]string{d.namespace(), name}
			if other := made[key]; other != nil {
				d.root.get("metadata").fail("it and the %s in %s would both become the Workload %s: rename one, or convert them apart", other.kind, other.file, name)
			}
			made[key] = d
			if d.kind == fleetKind {
				d.replace(fromFleet(d.root, name, autoscalers[d], health))
			} else {
				d.replace(fromGameServer(d.root, name, health))
			}
		case d.agones:
			d.root.note("passed through, but Zaroz has no such kind; docs/agones.md has its counterpart")
		case d.root.isSet() && strings.Contains(d.text, agonesGroup):
			noteFirstMention(d.root)
		}
	}

	var texts []string
	for _, d := range documents {
		if d.err != nil {
			return Result{}, d.err
		}
		if strings.TrimSpace(d.text) != "" {
			texts = append(texts, strings.TrimSuffix(d.text, "\n")+"\n")
		}
		slices.SortStableFunc(d.notes, func(a, b note) int { return cmp.Compare(a.line, b.line) })
		for _, n := range d.notes {
			result.Notes = append(result.Notes, n.text)
		}
	}
	result.Manifest, result.Workloads = strings.Join(texts, "---\n"), len(made)
	if strings.HasPrefix(strings.TrimSpace(result.Manifest), "{") {
		result.Manifest = "---\n" + result.Manifest // Otherwise kubectl would take all of it for JSON.
	}
	return result, nil
}

func (d *document) is(kind string) bool { return d.agones && d.kind == kind }

func (d *document) namespace() string { return d.root.get("metadata", "namespace").text() }

func (d *document) isOwnedBy(kind string) bool {
	return slices.ContainsFunc(d.root.get("metadata", "ownerReferences").items(), func(owner field) bool { return owner.get("kind").text() == kind })
}

// replace puts objects in the document's place, below the comments that it began with.
func (d *document) replace(objects ...*yaml.Node) {
	var texts []string
	for _, object := range objects {
		texts = append(texts, field{document: d, node: object}.yaml())
	}
	d.text = header.FindString(d.text) + strings.Join(texts, "---\n")
}

// noteFirstMention notes an object of another kind that names Agones, such as a Role, or a Service that selects by its labels.
func noteFirstMention(object field) {
	var first *yaml.Node
	walk(object.node, func(n *yaml.Node) {
		if first == nil && strings.Contains(n.Value, agonesGroup) {
			first = n
		}
	})
	if first != nil {
		object.child("", first).note("passed through, but it refers to Agones with %.64q", first.Value)
	}
}
