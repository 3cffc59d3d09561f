package lb

import (
	"fmt"

	"github.com/cilium/ebpf"

	"zaroz.dev/zaroz/bpf"
)

// portUses is zaroz_ports, with a copy of the entries that are not zero.
type portUses struct {
	m    *ebpf.Map
	uses map[uint16]bpf.ZarozPortUse
	// unclaimed holds the ports for traffic from outside that no frontend has had since findUnclaimed.
	unclaimed map[uint16]bool
}

func (p *portUses) adopt(m *ebpf.Map) error {
	*p = portUses{m: m, uses: map[uint16]bpf.ZarozPortUse{}}
	return eachEntry(m, func(port *uint32, uses *bpf.ZarozPortUse) error {
		if *uses != 0 {
			p.uses[uint16(*port)] = *uses
		}
		return nil
	})
}

func (p *portUses) set(port uint16, uses bpf.ZarozPortUse) error {
	if uses == p.uses[port] {
		return nil
	}
	if err := p.m.Put(uint32(port), uses); err != nil {
		return fmt.Errorf("write zaroz_ports: %w", err)
	}
	p.uses[port] = uses
	return nil
}

func (p *portUses) add(ports map[uint16]bpf.ZarozPortUse) error {
	for port, uses := range ports {
		delete(p.unclaimed, port)
		if err := p.set(port, p.uses[port]|uses); err != nil {
			return err
		}
	}
	return nil
}

// findUnclaimed comes before a sweep reads the flows, so that none can begin on those ports unseen.
func (p *portUses) findUnclaimed(frontends map[bpf.ZarozEndpoint]bpf.ZarozService) {
	p.unclaimed = map[uint16]bool{}
	for port, uses := range p.uses {
		if uses&bpf.ZarozPortUseUSE_OUTSIDE != 0 {
			p.unclaimed[port] = true
		}
	}
	for frontend, service := range frontends {
		if service.Route.Kind != bpf.ZarozServiceKindCLUSTER_IP {
			delete(p.unclaimed, frontend.Port)
		}
	}
}

// release lets packets pass the unclaimed ports that have no flow. Node ports and public ports are seldom used twice,
// so their whole range would otherwise fill up. The socket hooks go on looking, since a socket may still be connected.
func (p *portUses) release(haveFlows map[uint16]bool) error {
	for port := range p.unclaimed {
		if haveFlows[port] {
			continue
		}
		if err := p.set(port, p.uses[port]&^bpf.ZarozPortUseUSE_OUTSIDE|bpf.ZarozPortUseUSE_INSIDE); err != nil {
			return err
		}
	}
	return nil
}
