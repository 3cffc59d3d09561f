package convert

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"zaroz.dev/zaroz/api"
)

const maxNameLength = 57

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// workloadName returns the name of a Fleet or a GameServer, changed as far as a Workload needs it.
func workloadName(d *document) string {
	name := strings.TrimRight(d.name, "-.")
	at := d.root.get("metadata", "name")
	switch {
	case name == "":
		at.fail("is missing")
	case len(validation.IsDNS1123Subdomain(strings.ToLower(name))) > 0:
		at.note("kept, but Kubernetes refuses it, unless it is a placeholder that you fill in")
		return name
	default:
		if name = strings.ReplaceAll(strings.ToLower(name), ".", "-"); name[0] <= '9' {
			name = "game-" + name
		}
		if name = shorten(name, maxNameLength); name != strings.TrimRight(d.name, "-.") {
			at.note("the Workload is named %s: it needs a name of at most %d letters, digits and dashes, with a letter first", name, maxNameLength)
		}
	}
	return name
}

func shorten(name string, length int) string {
	return strings.Trim(name[:min(len(name), length)], "-")
}

// ownMetadata returns what the user wrote into an object's metadata, without what a cluster adds.
func ownMetadata(object field, name string) *yaml.Node {
	metadata := object.get("metadata")
	metadata.expect("name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences",
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink")
	metadata.get("ownerReferences").leaveOut("the owner would not know the new object")
	for _, finalizer := range metadata.get("finalizers").items() {
		if !strings.HasPrefix(finalizer.text(), agonesGroup) {
			finalizer.leaveOut("its controller would not know the new object")
		}
	}
	return mapping("name", name, "namespace", metadata.get("namespace"),
		"labels", merge(metadata.get("labels")), "annotations", merge(metadata.get("annotations")))
}

// metadata returns that of the Workload's template, or nil. Its labels go on both the pods and the Units, so they
// include the GameServers' labels, which allocations select by.
func (p pod) metadata(server field) *yaml.Node {
	own := p.template.get("metadata")
	for _, metadata := range []field{own, server} {
		// Agones overwrites all but the labels and the annotations.
		metadata.expect("labels", "annotations", "name", "generateName", "namespace", "creationTimestamp")
	}
	if annotations := server.get("annotations"); len(annotations.keys()) > 0 {
		annotations.note("these go on the pods, and not into /zaroz/unit.json; put what the program needs into userData")
	}
	if at := own.get("annotations", "cluster-autoscaler.kubernetes.io/safe-to-evict"); at.isSet() {
		at.note("kept; remove it, and Zaroz sets it by whether the unit is in use")
	}
	var unitContainer *yaml.Node
	if len(p.spec.get("containers").items()) > 1 {
		unitContainer = mapping(api.ContainerAnnotation, p.game.get("name"))
	}
	out := mapping("labels", merge(own.get("labels"), server.get("labels")),
		"annotations", merge(own.child("", unitContainer), own.get("annotations"), server.get("annotations")))
	if len(out.Content) == 0 {
		return nil
	}
	return out
}

// addedByCluster are the annotations that kubectl get shows, but that nobody wrote.
var addedByCluster = []string{
	corev1.LastAppliedConfigAnnotation, agonesGroup + "/sdk-version", agonesGroup + "/ready-container-id", agonesGroup + "/last-allocated",
}

// merge returns the labels or annotations of all the sources but Agones' own, or nil. The first value of a key wins.
func merge(sources ...field) *yaml.Node {
	out := mapping()
	for _, source := range sources {
		for i, key := range source.keys() {
			value, earlier := source.get(key), indexOf(out, key)
			switch {
			case slices.Contains(addedByCluster, key):
			case strings.HasPrefix(key, agonesGroup+"/"):
				value.note("left out: only Agones reads it")
			case earlier < 0:
				if value.is(yaml.ScalarNode, "a single value") && value.node.Style == 0 {
					// Without quotes, kubectl would take 1.10 for a number, and on for true.
					value.node.Tag, value.node.Style = "!!str", toNode(value.node.Value).Style
				}
				out.Content = append(out.Content, source.node.Content[2*i:2*i+2]...)
			case out.Content[earlier+1].Value != source.node.Content[2*i+1].Value:
				value.note("left out: the pod has the value %.64q, and a unit has only one", out.Content[earlier+1].Value)
			}
		}
	}
	if len(out.Content) == 0 {
		return nil
	}
	return out
}
