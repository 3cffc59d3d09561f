package endpoints

import (
	"maps"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
)

const maxEndpoints = 100

// pack spreads the groups over slices, and empties them in doing so. The first results are what becomes
// of old, one for one, and the rest are new. One without endpoints is to be deleted.
//
// An endpoint stays in its slice for as long as it is in its group. Moving it would take two writes, and
// between them kube-proxy might miss it and drop its flows.
func pack(old []*discoveryv1.EndpointSlice, groups map[string]*group) []*discoveryv1.EndpointSlice {
	packed := make([]*discoveryv1.EndpointSlice, len(old))
	members := map[*group][]*discoveryv1.EndpointSlice{}
	for i, was := range old {
		packed[i] = &discoveryv1.EndpointSlice{AddressType: was.AddressType, Ports: was.Ports}
		g := groups[groupName(was.AddressType, was.Ports)]
		if g == nil {
			continue
		}
		members[g] = append(members[g], packed[i])
		for _, e := range was.Endpoints {
			if e.TargetRef != nil {
				g.move(e.TargetRef.Name, packed[i])
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g := groups[name]
		for _, unit := range slices.Sorted(maps.Keys(g.endpoints)) {
			i := slices.IndexFunc(members[g], func(s *discoveryv1.EndpointSlice) bool { return len(s.Endpoints) < maxEndpoints })
			if i < 0 {
				fresh := &discoveryv1.EndpointSlice{AddressType: g.family, Ports: g.ports}
				i, members[g], packed = len(members[g]), append(members[g], fresh), append(packed, fresh)
			}
			g.move(unit, members[g][i])
		}
	}
	return packed
}

func (g *group) move(unit string, to *discoveryv1.EndpointSlice) {
	if e, ok := g.endpoints[unit]; ok {
		to.Endpoints = append(to.Endpoints, e)
		delete(g.endpoints, unit)
	}
}
