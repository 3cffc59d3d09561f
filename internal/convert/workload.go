package convert

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"

	"zaroz.dev/zaroz/api"
)

// maxUnits is the greatest number in a Workload's size and rollout.
const maxUnits = 1_000_000

// fromFleet returns the Workload for a Fleet. Its autoscaler may be nil.
func fromFleet(fleet field, name string, autoscaler *document, health Health) *yaml.Node {
	fleet.expect("apiVersion", "kind", "metadata", "spec", "status")
	spec := fleet.get("spec")
	spec.expect("replicas", "scheduling", "strategy", "allocationOverflow", "priorities", "template")
	spec.get("allocationOverflow").leaveOut("a unit that should leave finds the drain notice in /zaroz/state.json")
	spec.get("priorities").leaveOut("a scale-down takes idle units first, and allocated ones last")
	template := spec.get("template")
	template.expect("metadata", "spec")
	server := template.get("spec")

	layout := scheduling(spec)
	if inner := server.get("scheduling"); inner.isSet() && scheduling(server) != layout {
		inner.note("left out: Agones overrides it with the Fleet's own spec.scheduling")
	}
	size := poolSize{replicas: spec.get("replicas").number(0, maxUnits)}
	if autoscaler != nil {
		size = cmp.Or(sizeByPolicy(autoscaler.root.get("spec", "policy"), server), size)
	}
	out := mapping("replicas", size.replicas, "spare", size.spare, "maxReplicas", size.maxReplicas,
		"scheduling", layout, "rollout", rollout(spec.get("strategy")))
	out.Content = append(out.Content, unitSpec(server, template.get("metadata"), health).Content...)
	return object("Workload", ownMetadata(fleet, name), out)
}

// fromGameServer returns a Workload with an empty pool, and a request unit of it. Like a GameServer, such a unit is not
// replaced when it ends.
func fromGameServer(server field, name string, health Health) (workload, unit *yaml.Node) {
	server.expect("apiVersion", "kind", "metadata", "spec", "status")
	server.note("it becomes a request unit, which only an allocation with the key %s gets; for a pool, drop the Unit and raise replicas", name)
	spec := mapping("replicas", 0, "scheduling", scheduling(server.get("spec")))
	spec.Content = append(spec.Content, unitSpec(server.get("spec"), field{document: server.document}, health).Content...)
	return object("Workload", mapping("name", name, "namespace", server.get("metadata", "namespace")), spec),
		object("Unit", ownMetadata(server, name), mapping("workload", name))
}

func object(kind string, metadata, spec *yaml.Node) *yaml.Node {
	return mapping("apiVersion", api.GroupVersion.String(), "kind", kind, "metadata", metadata, "spec", spec)
}

// unitSpec returns the fields of a Workload's spec that come from a GameServer's.
func unitSpec(server, serverMetadata field, health Health) *yaml.Node {
	server.expect("container", "ports", "health", "scheduling", "sdkServer", "template", "players", "counters", "lists", "eviction", "immutableReplicas")
	server.get("sdkServer").leaveOut("there is no SDK sidecar")
	server.get("players").leaveOut("the node counts players; have the program send accepting=false when it is full")
	server.get("counters").leaveOut("have the program count for itself, and send accepting=false when it is full")
	server.get("lists").leaveOut("have the matchmaker keep the list in the match's user data")
	if safe := server.get("eviction", "safe"); safe.choice("Never", "Always", "OnUpgrade") != "Never" {
		safe.note("left out: a unit can be evicted only while it is not in use; set drainTimeout to limit that wait")
	}

	p, ok := readPod(server)
	if !ok {
		return mapping()
	}
	p.dropRefusedFields()
	public, policy, probed := p.declarePorts(server.get("ports"))
	p.carryHealth(server.get("health"), health, probed)
	p.noteUsesOfAgones()
	p.noteSlips()
	p.mountDirectory()
	// Agones ends no allocated server for a scale-down or a rollout.
	return mapping("drainTimeout", api.Never, "publicPorts", public, "portPolicy", policy,
		"template", mapping("metadata", p.metadata(serverMetadata), "spec", p.spec))
}

func scheduling(spec field) api.Scheduling {
	if spec.get("scheduling").choice("Packed", "Distributed") == "Packed" {
		return api.Packed
	}
	return api.Spread
}

func rollout(strategy field) *yaml.Node {
	strategy.expect("type", "rollingUpdate")
	var surge, unavailable any = 0, "100%"
	if rolling := strategy.get("rollingUpdate"); strategy.get("type").choice("RollingUpdate", "Recreate") == "Recreate" {
		rolling.leaveOut("Agones ignores it under the type Recreate")
	} else {
		rolling.expect("maxSurge", "maxUnavailable")
		var someSurge, someUnavailable bool
		surge, someSurge = share(rolling.get("maxSurge"))
		unavailable, someUnavailable = share(rolling.get("maxUnavailable"))
		if !someSurge && !someUnavailable {
			rolling.fail("maxSurge and maxUnavailable cannot both be 0")
		}
	}
	return mapping("maxSurge", surge, "maxUnavailable", unavailable, "allocated", api.KeepAllocated)
}

// share reads maxSurge or maxUnavailable, and reports whether it is more than 0.
func share(f field) (any, bool) {
	if !f.isSet() {
		return "25%", true
	}
	if n, ok := f.percent(0, 100); ok {
		return fmt.Sprintf("%d%%", n), n > 0
	}
	n := f.number(0, maxUnits)
	return n, n > 0
}
