package lb

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"zaroz.dev/zaroz/bpf"
)

// Service is a Kubernetes Service that is balanced over a pool's units.
type Service struct {
	// Name is namespace/name.
	Name string `json:"name"`
	// Pool is namespace/workload.
	Pool string `json:"pool"`
	// ClusterIPs also give the Service's families. Other addresses of another family are ignored.
	ClusterIPs      []netip.Addr `json:"cluster_ips,omitempty"`
	ExternalIPs     []netip.Addr `json:"external_ips,omitempty"`
	LoadBalancerIPs []netip.Addr `json:"load_balancer_ips,omitempty"`
	// SourceRanges, if there are any, are the only clients of the LoadBalancerIPs, in either family.
	SourceRanges []netip.Prefix `json:"source_ranges,omitempty"`
	// Affinity is how long a client's new flows, on any port, go to the same unit as its last one. 0 turns that off.
	Affinity time.Duration `json:"affinity,omitempty"`
	// Spread gives clients from outside the units of every node alike, instead of this node's first.
	Spread bool `json:"spread,omitempty"`
	// ExternalLocal and InternalLocal are the traffic policies: true keeps flows on this node.
	ExternalLocal bool          `json:"external_local,omitempty"`
	InternalLocal bool          `json:"internal_local,omitempty"`
	Ports         []ServicePort `json:"ports,omitempty"`
}

// ServicePort is one port of a Service.
type ServicePort struct {
	Protocol Protocol `json:"protocol"`
	Port     uint16   `json:"port"`
	// NodePort is 0 if there is none.
	NodePort uint16 `json:"node_port,omitempty"`
	// Target is the units' port, unless TargetName names one. It defaults to Port.
	Target     uint16 `json:"target,omitempty"`
	TargetName string `json:"target_name,omitempty"`
	// Remote lists every live unit on other nodes. Full ones are listed too, so that their flows stay.
	Remote []Endpoint `json:"remote,omitempty"`
	// Advertised lists this node's units that the other nodes take to be in the set. Once one of them has
	// been out of it for a second, new flows from other nodes to that address are refused.
	Advertised []Endpoint `json:"advertised,omitempty"`
}

// Endpoint is a unit as the EndpointSlices show it.
type Endpoint struct {
	// ID is the pod's UID.
	ID   string         `json:"id"`
	Addr netip.AddrPort `json:"addr"`
	// Node is its node's address in the family of Addr, or invalid if that is unknown.
	Node  netip.Addr `json:"node,omitzero"`
	InSet bool       `json:"in_set"`
}

// SetService adds or changes a Service. Flows that exist stay where they are. If two Services claim
// one address and port, the first keeps it for as long as it claims it.
func (d *Datapath) SetService(s Service) error {
	err := s.check()
	if err == nil {
		err = d.writeService(s)
	}
	if err != nil {
		return fmt.Errorf("set Service %q: %w", s.Name, err)
	}
	return nil
}

func (d *Datapath) writeService(s Service) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	o := serviceOwner(s.Name)
	d.setSinceOpen[o] = true
	if s.Affinity > 0 {
		if err := d.pins.maps["zaroz_affinity"].beginUse(lruSize(firstClients)); err != nil {
			return err
		}
	}
	e := s.entries(o)
	if err := d.targets.setService(o, s, e); err != nil {
		return err
	}
	return d.write(o, e)
}

// DeleteService removes a Service, if it is there. Its flows go on until they or their units end.
func (d *Datapath) DeleteService(name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.removeOwner(serviceOwner(name)); err != nil {
		return fmt.Errorf("delete Service %q: %w", name, err)
	}
	return nil
}

func (s Service) check() error {
	errs := []error{checkAddrs(s.ClusterIPs, s.ExternalIPs, s.LoadBalancerIPs), checkRanges("source", s.SourceRanges)}
	if s.Name == "" {
		errs = append(errs, errors.New("it has no name"))
	}
	if s.Affinity < 0 || s.Affinity > 24*time.Hour {
		errs = append(errs, fmt.Errorf("affinity of %v: choose one of up to a day", s.Affinity))
	}
	for _, p := range s.Ports {
		errs = append(errs, checkPort(p.Protocol, p.Port))
		for _, e := range slices.Concat(p.Remote, p.Advertised) {
			if !e.Addr.IsValid() || e.Addr.Port() == 0 {
				errs = append(errs, fmt.Errorf("endpoint %q has no address and port", e.ID))
			}
		}
	}
	return errors.Join(errs...)
}

func (s Service) entries(o owner) entries {
	e := newEntries()
	for _, p := range s.Ports {
		for _, local := range p.Advertised {
			key := bpf.ZarozAddressKey{Addr: local.Addr.Addr().As16(), Role: bpf.ZarozRoleADVERTISED, Port: local.Addr.Port(), Protocol: uint8(p.Protocol)}
			e.addresses[key] = bpf.ZarozAddress{Owner: o, Unit: unitOwner(local.ID)}
		}
	}
	for _, clusterIP := range s.ClusterIPs {
		family := familyOf(clusterIP)
		for _, p := range s.Ports {
			route := bpf.ZarozRoute{
				Group:    groupID(s.Pool, family, p.Protocol, p.TargetName),
				List:     hashID("list", s.Name, family.String(), p.Protocol.String(), strconv.Itoa(int(p.Port))),
				Affinity: uint32((s.Affinity + time.Second - 1) / time.Second),
				Spread:   s.Spread,
			}
			if s.Affinity > 0 {
				route.Service = o
			}
			if p.TargetName == "" {
				route.Target = cmp.Or(p.Target, p.Port)
				e.ports[route.Target] |= bpf.ZarozPortUseUSE_LOCAL
			}
			route.Remotes = s.addRemotes(e, o, family, p, route.List)

			add := func(kind bpf.ZarozServiceKind, port uint16, addrs ...netip.Addr) {
				route.Kind = kind
				for _, addr := range addrs {
					if familyOf(addr) == family {
						e.addFrontend(o, s.Name, addr, p.Protocol, port, route)
					}
				}
			}
			route.LocalOnly = s.InternalLocal
			add(bpf.ZarozServiceKindCLUSTER_IP, p.Port, clusterIP)
			route.LocalOnly = s.ExternalLocal
			if p.NodePort != 0 {
				add(bpf.ZarozServiceKindNODE_PORT, p.NodePort, family)
			}
			add(bpf.ZarozServiceKindEXTERNAL_IP, p.Port, s.ExternalIPs...)
			route.Restricted = s.addRanges(e, o, family, route.List)
			add(bpf.ZarozServiceKindLOAD_BALANCER, p.Port, s.LoadBalancerIPs...)
		}
	}
	return e
}

// remoteUnitBits is REMOTE_UNIT_BITS in bpf/src/flow_table.h.
const remoteUnitBits = 24

// addRemotes marks the remote units as live, numbers those in the set from 0, and returns how many they are.
// It sorts them, so that the same endpoints in another order cause no write.
func (s Service) addRemotes(e entries, o owner, family netip.Addr, p ServicePort, list uint64) uint32 {
	var inSet []bpf.ZarozBackend
	for _, remote := range p.Remote {
		if familyOf(remote.Addr.Addr()) != family {
			continue
		}
		address := hashID("remote", s.Name, remote.Addr.Addr().String()) >> remoteUnitBits
		id := address<<remoteUnitBits | hashID("remote", remote.ID)>>(64-remoteUnitBits)
		e.live[address], e.live[id] = o, o
		e.ports[remote.Addr.Port()] |= bpf.ZarozPortUseUSE_REMOTE
		if remote.Node.IsValid() {
			e.addAddress(o, bpf.ZarozRolePEER, remote.Node)
		}

		b := bpf.ZarozBackend{Addr: remote.Addr.Addr().As16(), Port: remote.Addr.Port(), Id: id, Run: id, Owner: o, Full: !remote.InSet}
		if remote.InSet {
			inSet = append(inSet, b)
		}
		if s.Affinity > 0 {
			e.backends[bpf.ZarozBackendKey{List: list, Index: id, Kind: bpf.ZarozBackendKindMEMBER}] = b
		}
	}
	slices.SortFunc(inSet, func(a, b bpf.ZarozBackend) int { return cmp.Compare(a.Id, b.Id) })
	for i, b := range inSet {
		e.backends[bpf.ZarozBackendKey{List: list, Index: uint64(i), Kind: bpf.ZarozBackendKindREMOTE}] = b
	}
	return uint32(len(inSet))
}

// addRanges adds the family's source ranges, and reports whether any client of the family is kept out.
func (s Service) addRanges(e entries, o owner, family netip.Addr, list uint64) bool {
	restricted := len(s.SourceRanges) > 0
	for _, r := range s.SourceRanges {
		if familyOf(r.Addr()) != family {
			continue
		}
		restricted = restricted && r.Bits() > 0
		e.addRange(o, list, r)
	}
	return restricted
}
