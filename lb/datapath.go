package lb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
	"zaroz.dev/zaroz/internal/notify"
)

const (
	// DefaultMaxFlows is the size of the flow table unless [Config] names another.
	DefaultMaxFlows = 1 << 17
	maxFlowsLimit   = 1 << 24

	sweepInterval = 5 * time.Second
	// emptySweepInterval applies while there is no flow and no counter moves. Even empty tables are slow to read.
	emptySweepInterval = time.Minute
	// resyncInterval is how often the programs and the rules are put back in place. We get no event when someone
	// attaches a TCX program ahead of ours, and listening to nftables would slow down each of kube-proxy's syncs.
	resyncInterval = 5 * time.Second
	// syncDelay gathers a burst of link events into one sync.
	syncDelay = 50 * time.Millisecond
	// maxSyncRest bounds the rest after a sync. Each pod that comes or goes changes the links, and each sync reads them
	// all, so without a rest a node with many pods would spend much of a rollout on that.
	maxSyncRest = 500 * time.Millisecond
)

// Config says where the datapath lives on a node.
type Config struct {
	// PinDir is a folder on a bpffs. It is created if need be.
	PinDir string
	// CgroupRoot is the cgroup v2 folder for the socket hooks. Empty turns them off.
	CgroupRoot string
	// MaxFlows is how many confirmed flows the table holds; 0 means DefaultMaxFlows. A changed size
	// keeps the flows.
	MaxFlows int
	// Uplinks are patterns for [path.Match] that name the links towards clients and other nodes.
	// With none, the datapath finds them itself.
	Uplinks []string
	// UDPFastPath takes most datagrams between an uplink and a unit's veth past netfilter. Rules that drop a flow
	// then hold within a second, and rules that act on each packet miss most of them.
	UDPFastPath bool
	// Log defaults to [slog.Default].
	Log *slog.Logger

	// clsact lets tests attach as on a kernel without TCX.
	clsact bool
}

func (c Config) check() error {
	if c.MaxFlows < 0 || c.MaxFlows > maxFlowsLimit {
		return fmt.Errorf("flow table of %d flows: choose a size from 1 to %d", c.MaxFlows, maxFlowsLimit)
	}
	for _, pattern := range c.Uplinks {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("uplink pattern %q: %w", pattern, err)
		}
	}
	if c.CgroupRoot != "" {
		if _, err := cgroupID(c.CgroupRoot); err != nil {
			return err
		}
	}
	return nil
}

// Datapath is a node's load balancer. Its methods are safe for concurrent use. The Set methods are
// idempotent, may come in any order, and write to the kernel only what has changed. Only one
// Datapath may be open on a pin folder at a time.
type Datapath struct {
	config   Config
	pins     *pins
	objs     *ebpf.Collection
	programs map[string]bpfutil.Program // of objs
	slots    slots

	network   netns.NsHandle // the namespace in which Open was called
	conntrack *netlink.Handle

	mu sync.Mutex
	tables
	targets      targets
	setSinceOpen map[owner]bool // Prune removes all other owners.
	pruned       bool
	self         []netip.Addr // of Nodes

	attachMu     sync.Mutex
	v1           flowsV1
	veths        veths
	links        []nodeLink // as last read from the kernel
	uplinks      []string   // the links that have our programs; nil before the first syncUplinks
	attached     atomic.Bool
	syncRequests notify.Notifier // asks Run to read the links again

	sweepMu       sync.Mutex // held by a sweep, which may replace zaroz_new_flows
	lastCounts    atomic.Pointer[flowCounts]
	counterFields []btf.Member // of struct counters in bpf/src/base.h
}

// Open loads the programs, adopts the pinned maps and writes the nftables rules. It changes nothing that packets see.
func Open(c Config) (*Datapath, error) { return open(c, bpf.LoadZaroz) }

func open(c Config, loadSpec func() (*ebpf.CollectionSpec, error)) (_ *Datapath, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	c.MaxFlows = cmp.Or(c.MaxFlows, DefaultMaxFlows)
	c.Log = cmp.Or(c.Log, slog.Default())

	spec, err := loadSpec()
	if err != nil {
		return nil, err
	}
	if c.CgroupRoot == "" {
		for _, hook := range socketHooks {
			delete(spec.Programs, hook.program)
		}
	}
	d := &Datapath{config: c, network: netns.None(), setSinceOpen: map[owner]bool{}, syncRequests: notify.New()}
	d.lastCounts.Store(&flowCounts{})
	d.counterFields = spec.Maps["zaroz_counters"].Value.(*btf.Struct).Members
	defer func() {
		if err != nil {
			err = errors.Join(err, d.close())
		}
	}()
	if d.pins, err = openPins(c, spec); err != nil {
		return nil, err
	}
	if err := errors.Join(d.slots.adopt(d.pins.maps), d.adopt(d.pins.maps)); err != nil {
		return nil, fmt.Errorf("adopt pinned state: %w", err)
	}
	if d.network, err = netns.Get(); err != nil {
		return nil, err
	}
	if err := d.targets.open(d.network, d.pins.maps, d.services.entries); err != nil {
		return nil, err
	}
	if d.conntrack, err = netlink.NewHandle(unix.NETLINK_NETFILTER); err != nil {
		return nil, err
	}
	if err := d.openFastPath(spec); err != nil {
		return nil, err
	}
	if d.objs, err = load(spec, d.pins.forPrograms()); err != nil {
		return nil, err
	}
	d.programs = map[string]bpfutil.Program{}
	for name, prog := range d.objs.Programs {
		d.programs[name] = bpfutil.NewProgram(prog, name)
	}
	if d.v1, err = openFlowsV1(c.PinDir); err != nil {
		return nil, err
	}
	return d, nil
}

// Attach puts the programs on the uplinks and the cgroup. It replaces an earlier agent's in one step each,
// so every packet is handled by either the old or the new program.
func (d *Datapath) Attach() error {
	d.attachMu.Lock()
	defer d.attachMu.Unlock()

	if err := errors.Join(d.pins.copyFlows(), d.markFlowsV1()); err != nil {
		return err
	}
	if err := errors.Join(d.syncUplinks(true), d.syncCgroup()); err != nil {
		return err
	}
	if err := d.closeV1(); err != nil {
		return err
	}
	if err := d.pins.commit(); err != nil {
		return err
	}
	d.attached.Store(true)
	return nil
}

// Run follows the node's links and addresses and expires flows, until ctx ends. Then it returns nil.
// Call it after Attach.
func (d *Datapath) Run(ctx context.Context) error {
	if !d.attached.Load() {
		return errors.New("run datapath: not attached")
	}
	stop, err := watchLinks(d.syncRequests.Notify)
	if err != nil {
		return err
	}
	defer stop()
	d.syncRequests.Notify()

	sweep, resync := time.NewTimer(0), time.NewTimer(resyncInterval)
	var empty emptySweep
	var rested time.Time
	for events := d.syncRequests; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-events:
			events = nil // Further events wait until the links have been read.
			resync.Reset(max(syncDelay, time.Until(rested)))
		case <-resync.C:
			began := time.Now()
			d.attachMu.Lock()
			err := d.syncUplinks(events == nil)
			d.attachMu.Unlock()
			if err != nil {
				d.config.Log.Error("Cannot follow the node's links; will try again", "error", err)
			}
			if err := d.repairRules(); err != nil {
				d.config.Log.Error("Cannot restore the nftables table; will try again", "error", err)
			}
			events, rested = d.syncRequests, time.Now().Add(min(30*time.Since(began), maxSyncRest))
			resync.Reset(resyncInterval)
		case <-sweep.C:
			if err := d.sweepUnlessEmpty(&empty); err != nil {
				d.config.Log.Error("Cannot expire flows; will try again", "error", err)
			}
			sweep.Reset(sweepInterval)
		}
	}
}

func (d *Datapath) repairRules() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.targets.rules.intact() {
		return nil
	}
	d.config.Log.Info("Restoring the nftables table, which somebody has flushed")
	return d.targets.rules.rewrite(d.targets.entries)
}

// Prune removes the adopted units, Services and nodes that nobody has set since Open. Until then
// they keep working.
func (d *Datapath) Prune() error {
	d.mu.Lock()
	defer d.mu.Unlock()

	d.pruned = true
	errs := []error{d.targets.remove(adoptedOwner)}
	for _, o := range append(d.owners(), d.slots.owners()...) {
		if !d.setSinceOpen[o] && o != interfacesOwner {
			errs = append(errs, d.removeOwner(o))
		}
	}
	return errors.Join(errs...)
}

// removeOwner removes all that a unit or Service has in the maps. The caller holds mu.
func (d *Datapath) removeOwner(o owner) error {
	delete(d.setSinceOpen, o)
	d.noteAddresses(o, nil)
	if err := d.slots.beginRemoval(o); err != nil {
		return err
	}
	if err := d.write(o, entries{}); err != nil {
		return err
	}
	return errors.Join(d.slots.finishRemoval(o), d.targets.remove(o))
}

// Close closes the process's file descriptors. Everything stays attached and pinned, and the rules stay in force.
// Call it after Run has returned.
func (d *Datapath) Close() error { return errors.Join(d.repairRules(), d.close()) }

// close closes as much as is open.
func (d *Datapath) close() (err error) {
	if d.objs != nil {
		d.objs.Close()
	}
	if d.conntrack != nil {
		d.conntrack.Close()
	}
	if d.targets.rules != nil {
		err = d.targets.rules.close()
	}
	if d.network.IsOpen() {
		err = errors.Join(err, d.network.Close())
	}
	if d.pins != nil {
		err = errors.Join(err, d.pins.close())
	}
	return errors.Join(err, d.v1.close())
}
