package convert

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// defaultCapacity is that of a counter or a list that names none.
const defaultCapacity = 1000

// poolSize holds those fields of a Workload. The nil ones are left out.
type poolSize struct {
	replicas           int
	spare, maxReplicas any
}

// pairAutoscalers returns each Fleet's autoscaler, and notes the autoscalers that are left over.
func pairAutoscalers(documents []*document) map[*document]*document {
	fleets := map[string][]*document{}
	for _, d := range documents {
		if d.is(fleetKind) {
			fleets[d.name] = append(fleets[d.name], d)
		}
	}
	pairs := map[*document]*document{}
	for _, d := range documents {
		if !d.is(autoscalerKind) {
			continue
		}
		d.root.expect("apiVersion", "kind", "metadata", "spec", "status")
		d.root.get("spec").expect("fleetName", "policy", "sync")
		d.root.get("spec", "sync").leaveOut("the pool is sized at each change")
		name := d.root.get("spec", "fleetName")
		named := fleets[name.text()]
		i := slices.IndexFunc(named, func(fleet *document) bool { return fleet.namespace() == d.namespace() })
		// An object without a namespace gets one when it is applied.
		if len(named) == 1 && (named[0].namespace() == "" || d.namespace() == "") {
			i = 0
		}
		switch {
		case i < 0:
			name.note("the autoscaler is left out, because no Fleet %.64q of its namespace is in the input; convert the two together", name.text())
		case pairs[named[i]] != nil:
			name.note("the autoscaler is left out, because the Fleet already has the autoscaler %s", pairs[named[i]].name)
		default:
			pairs[named[i]] = d
			noteOwnMetadata(d.root.get("metadata"), named[i].root.get("metadata"))
		}
	}
	return pairs
}

// noteOwnMetadata notes the labels and annotations that an autoscaler does not share with its Fleet.
func noteOwnMetadata(autoscaler, fleet field) {
	for _, kind := range []string{"labels", "annotations"} {
		for _, key := range autoscaler.get(kind).keys() {
			if own := autoscaler.get(kind, key); own.text() != fleet.get(kind, key).text() && !slices.Contains(addedByCluster, key) {
				own.note("left out: the Workload has the Fleet's %s", kind)
			}
		}
	}
}

var policyTypes = []string{"Buffer", "Counter", "List", "Chain", "Schedule", "Webhook", "Wasm"}

// sizeByPolicy returns what an autoscaler's policy comes to for a Fleet of such servers. It returns the zero value if
// the policy has no counterpart.
func sizeByPolicy(policy, server field) (size poolSize) {
	kind := policy.get("type").choice(policyTypes...)
	key := strings.ToLower(kind)
	policy.expect("id", "type", "buffer", "counter", "list", "chain", "schedule", "webhook", "wasm")
	settings := policy.get(key)
	if !settings.isSet() {
		settings.fail("is missing, and the type %s needs it", kind)
		return size
	}
	switch kind {
	case "Buffer":
		settings.expect("bufferSize", "minReplicas", "maxReplicas")
		return sizeByBuffer(settings, "minReplicas", "maxReplicas", 1, 1)
	case "Counter", "List":
		settings.expect("key", "bufferSize", "minCapacity", "maxCapacity")
		name := settings.get("key")
		declared := server.get(key+"s", name.text())
		if !slices.Contains(server.get(key+"s").keys(), name.text()) {
			name.note("the policy is left out, because the Fleet has no %s %.64q", key, name.text())
			return size
		}
		capacity := defaultCapacity
		if given := declared.get("capacity"); given.isSet() {
			capacity = given.number(1, math.MaxInt)
		}
		room := capacity - declared.get("count").number(0, capacity) - len(declared.get("values").items())
		settings.note("counted in whole units of %d, and the room left in a unit that is in use does not count as spare", capacity)
		return sizeByBuffer(settings, "minCapacity", "maxCapacity", capacity, max(room, 1))
	case "Chain":
		// Agones takes the first entry that applies. One that has a counterpart always does.
		for _, entry := range settings.items() {
			if size != (poolSize{}) {
				entry.note("left out: an earlier entry always applies")
			} else {
				size = sizeByPolicy(entry, server)
			}
		}
	case "Schedule":
		settings.note("left out: have a CronJob change the Workload's replicas or spare")
	default:
		settings.note("left out: have your program, or a HorizontalPodAutoscaler, scale the Workload")
	}
	return size
}

// sizeByBuffer reads a buffer and its limits, which count things that a unit holds capacity of. A new unit has room for
// so many.
func sizeByBuffer(settings field, minKey, maxKey string, capacity, room int) poolSize {
	buffer := settings.get("bufferSize")
	for _, required := range []field{buffer, settings.get(maxKey)} {
		if !required.isSet() {
			required.fail("is missing")
		}
	}
	limit := maxUnits * min(capacity, math.MaxInt/maxUnits)
	most := settings.get(maxKey).number(1, limit)
	size := poolSize{replicas: divideUp(settings.get(minKey).number(0, most), capacity)}
	size.maxReplicas = max(most/capacity, size.replicas, 1)
	if percent, ok := buffer.percent(1, 99); ok {
		// Agones' percentage is of the whole pool, and ours is of the units in use.
		size.spare = fmt.Sprintf("%d%%", divideUp(100*percent, 100-percent))
	} else {
		size.spare = min(divideUp(buffer.number(1, limit), room), maxUnits)
	}
	return size
}

func divideUp(a, b int) int { return a/b + min(a%b, 1) }
