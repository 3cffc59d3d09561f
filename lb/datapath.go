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

	"zaroz.dev/zaroz/bpf"
)

const (
	// DefaultMaxFlows is the size of the flow table unless [Config] names another.
	DefaultMaxFlows = 1 << 17
	mostFlows       = 1 << 24

	// PublicPortMin is the lowest node port of a public endpoint. Relayed flows use those below.
	PublicPortMin = 20000
	// PublicPortMax is the highest.
	PublicPortMax = 29999

	sweepInterval = 5 * time.Second
	// emptySweepInterval holds while there is no flow, and none is counted as new. Even empty tables are slow to read.
	emptySweepInterval = time.Minute
	// Other people's changes to a qdisc send no event that we listen to.
	uplinkInterval = 30 * time.Second
	// Link events come in bursts.
	uplinkDelay = 50 * time.Millisecond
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
	// Log defaults to [slog.Default].
	Log *slog.Logger

	// clsact attaches as on a kernel without TCX.
	clsact bool
}

func (c Config) check() error {
	if c.MaxFlows < 0 || c.MaxFlows > mostFlows {
		return fmt.Errorf("flow table of %d flows: choose a size from 1 to %d", c.MaxFlows, mostFlows)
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
	config Config
	pins   *pins
	objs   *ebpf.Collection
	slots  slots

	// mu guards the tables. A unit enters and leaves the set without it.
	mu sync.Mutex
	tables
	current   map[owner]bool // who has been set since Open
	nodes     Nodes
	unwatched []netip.Addr // see setInterfaces

	attachMu sync.Mutex
	links    []nodeLink // as last read from the kernel
	uplinks  []string   // the links that have our programs; nil before the first look
	attached atomic.Bool
	relink   chan struct{} // asks Run to look at the links again

	census atomic.Pointer[census]
}

// Open loads the programs and adopts the pinned maps. It changes nothing that packets see.
func Open(c Config) (*Datapath, error) { return open(c, bpf.LoadZaroz) }

func open(c Config, loadSpec func() (*ebpf.CollectionSpec, error)) (*Datapath, error) {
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
	d := &Datapath{config: c, current: map[owner]bool{}, relink: make(chan struct{}, 1)}
	d.census.Store(&census{})
	if d.pins, err = openPins(c, spec); err != nil {
		return nil, err
	}
	var conntrack bool
	if d.objs, conntrack, err = load(spec, d.pins.maps); err != nil {
		return nil, errors.Join(err, d.pins.close())
	}
	if !conntrack {
		c.Log.Warn(noConntrackWarning)
	}
	if err := errors.Join(d.slots.adopt(d.pins.maps), d.adopt(d.pins.maps)); err != nil {
		return nil, errors.Join(fmt.Errorf("adopt pinned state: %w", err), d.Close())
	}
	return d, nil
}

// Attach puts the programs on the uplinks and the cgroup. Those of an earlier agent are replaced in
// place, so no packet misses both.
func (d *Datapath) Attach() error {
	d.attachMu.Lock()
	defer d.attachMu.Unlock()

	if err := d.pins.carryFlows(); err != nil {
		return err
	}
	if err := errors.Join(d.syncUplinks(true), d.syncCgroup()); err != nil {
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
	stop, err := watchLinks(d.wantRelink)
	if err != nil {
		return err
	}
	defer stop()
	d.wantRelink()

	sweep, relink := time.NewTimer(0), time.NewTimer(uplinkInterval)
	defer sweep.Stop()
	defer relink.Stop()
	var idle idleTables
	for events := d.relink; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-events:
			events = nil // Further events wait until the links have been read.
			relink.Reset(uplinkDelay)
		case <-relink.C:
			d.attachMu.Lock()
			err := d.syncUplinks(events == nil)
			d.attachMu.Unlock()
			if err != nil {
				d.config.Log.Error("Cannot follow the node's links; will try again", "error", err)
			}
			events = d.relink
			relink.Reset(uplinkInterval)
		case <-sweep.C:
			if err := d.sweepUnlessIdle(&idle); err != nil {
				d.config.Log.Error("Cannot expire flows; will try again", "error", err)
			}
			sweep.Reset(sweepInterval)
		}
	}
}

func (d *Datapath) wantRelink() {
	select {
	case d.relink <- struct{}{}:
	default:
	}
}

// Prune removes the adopted units, Services and nodes that nobody has set since Open. Until then
// they keep working.
func (d *Datapath) Prune() error {
	d.mu.Lock()
	defer d.mu.Unlock()

	var errs []error
	for _, o := range append(d.owners(), d.slots.owners()...) {
		if !d.current[o] && o != interfacesOwner {
			errs = append(errs, d.drop(o))
		}
	}
	return errors.Join(errs...)
}

// drop removes all that a unit or Service has in the maps.
func (d *Datapath) drop(o owner) error {
	delete(d.current, o)
	if err := d.slots.beginRemoval(o); err != nil {
		return err
	}
	if err := d.write(o, newEntries()); err != nil {
		return err
	}
	return d.slots.finishRemoval(o)
}

// Close releases the process's handles. Everything stays attached and pinned. Let Run return first.
func (d *Datapath) Close() error {
	d.objs.Close()
	return d.pins.close()
}
