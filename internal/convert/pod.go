package convert

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	kubejson "sigs.k8s.io/json"
	kubeyaml "sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/internal/suggest"
)

const (
	unitVolume = "zaroz"
	unitPath   = "/zaroz"
)

// pod is a GameServer's pod template, which its methods edit in place.
type pod struct {
	template, spec field
	game           field               // the game server's container
	containers     []field             // with the init containers
	published      map[*yaml.Node]bool // the container ports that are public
}

// readPod reports false, and makes the document fail, if there is no game server's container.
func readPod(server field) (pod, bool) {
	p := pod{template: server.get("template"), spec: server.get("template", "spec"), published: map[*yaml.Node]bool{}}
	p.template.expect("metadata", "spec")
	regular, named := p.spec.get("containers").items(), server.get("container")
	p.containers = slices.Concat(regular, p.spec.get("initContainers").items())
	switch {
	case len(regular) == 0:
		p.spec.get("containers").fail("is missing; if this is a patch, convert the output of kustomize build")
	case len(regular) == 1: // Agones then ignores the field container.
		p.game = regular[0]
	case named.text() == "":
		named.fail("is missing, and must name the game server among several containers")
	default:
		p.game = find(named, regular)
	}
	return p, p.game.isSet()
}

// find returns the container that a field names. If there is none, the document fails.
func find(name field, containers []field) field {
	var names []string
	for _, c := range containers {
		if strings.EqualFold(c.get("name").text(), name.text()) {
			return c
		}
		names = append(names, c.get("name").text())
	}
	name.fail("%s", suggest.Unknown("container", name.text(), names))
	return name.child("", nil)
}

// dropRefusedFields removes what a Workload refuses, and what exists only where Agones is installed.
func (p pod) dropRefusedFields() {
	if policy := p.spec.get("restartPolicy"); policy.choice("Never", "Always", "OnFailure") != "Never" {
		policy.leaveOut("a unit runs once, and its pool replaces it")
	}
	for _, key := range []string{"hostname", "subdomain"} {
		p.spec.get(key).leaveOut("each unit gets a private DNS name, which is in /zaroz/unit.json")
	}
	p.spec.remove("restartPolicy", "hostname", "subdomain")

	hasAccount := false
	for _, key := range []string{"serviceAccountName", "serviceAccount"} {
		if account := p.spec.get(key); account.text() == "agones-sdk" {
			account.leaveOut("it goes away with Agones; if it has imagePullSecrets, list them in the template")
			p.spec.remove(key)
		}
		hasAccount = hasAccount || p.spec.get(key).text() != ""
	}
	// Agones hides the token from a game server that names no account.
	if !hasAccount && !p.spec.get("automountServiceAccountToken").isSet() {
		p.spec.set("automountServiceAccountToken", false)
	}
}

// mountDirectory gives /zaroz to the other containers, since each could call the SDK. The controller adds the volume,
// and the game server's mount.
func (p pod) mountDirectory() {
	for _, volume := range p.spec.get("volumes").items() {
		if volume.get("name").text() == unitVolume && !volume.get("hostPath").isSet() && !volume.get("csi").isSet() {
			volume.fail("rename this volume, because Zaroz adds one named %s", unitVolume)
		}
	}
	for _, c := range p.containers {
		if c.node != p.game.node {
			mount(c, unitVolume, unitPath)
		}
	}
	for _, c := range p.spec.get("containers").items() {
		if c.node != p.game.node && !c.get("restartPolicy").isSet() {
			c.note("%s gets /zaroz too, so it can signal; if it fails, the unit is replaced, unless you move it to initContainers with restartPolicy: Always", c.get("name").text())
		}
	}
}

func mount(container field, volume, path string) {
	if !slices.ContainsFunc(container.get("volumeMounts").items(), func(m field) bool { return m.get("mountPath").text() == path }) {
		container.add("volumeMounts", mapping("name", volume, "mountPath", path))
	}
}

// ofAgones matches the labels that Agones gives a pod, and the variables, ports and path of its SDK sidecar.
var ofAgones = regexp.MustCompile(`agones\.dev/(?:role|gameserver|container|safe-to-evict)\b|AGONES_SDK_\w+|(?:localhost|127\.0\.0\.1):935[78]\b|/gshealthz`)

func (p pod) noteUsesOfAgones() {
	walk(p.spec.node, func(n *yaml.Node) {
		if use := ofAgones.FindString(n.Value); use != "" {
			p.spec.child("", n).note("kept, but %s exists only under Agones", use)
		}
	})
}

// noteSlips finds the fields that no pod has, and values of the wrong type. Agones' CRD drops the former silently if
// kubectl does not validate.
func (p pod) noteSlips() {
	var unknown []error
	text, err := kubeyaml.YAMLToJSON([]byte(p.spec.yaml()))
	if err == nil {
		unknown, err = kubejson.UnmarshalStrict(text, &corev1.PodSpec{})
	}
	if err = errors.Join(append(unknown, err)...); err != nil {
		p.spec.note("kept, but kubectl apply may refuse it: %s", strings.ReplaceAll(strings.TrimPrefix(err.Error(), "json: "), "\n", ", "))
	}
}
