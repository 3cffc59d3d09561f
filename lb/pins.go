package lb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

// The folders of the maps in Config.PinDir.
const (
	flowsPrefix  = "flows-v" // and flowVersion
	configPrefix = "config-" // and a hash of the layout
)

// minNewFlows is needed because the kernel gives each CPU 128 entries of an LRU map at a time, so a small map evicts early.
const minNewFlows = 2048

// pins are the maps that outlive the agent.
type pins struct {
	root, flowsDir, configDir string
	maps                      map[string]*pinnedMap
	// oldFlows is the pinned flow table while one of another size is replacing it, from resize until commit.
	oldFlows *ebpf.Map
}

// openPins opens or creates each map, and sets the flow tables' sizes in spec. A flow takes two entries.
func openPins(c Config, spec *ebpf.CollectionSpec) (*pins, error) {
	if err := checkBpffs(c.PinDir); err != nil {
		return nil, err
	}
	p := &pins{
		root:      c.PinDir,
		flowsDir:  fmt.Sprint(flowsPrefix, flowVersion),
		configDir: fmt.Sprintf("%s%016x", configPrefix, hashID(layout(spec, configMaps(spec)))),
		maps:      map[string]*pinnedMap{},
	}
	if err := adoptSocketsV1(p.root, p.flowsDir); err != nil {
		return nil, err
	}
	spec.Maps["zaroz_flows"].MaxEntries = 2 * uint32(c.MaxFlows)
	spec.Maps["zaroz_new_flows"].MaxEntries = 2 * uint32(max(c.MaxFlows/4, minNewFlows))

	for dir, names := range map[string][]string{p.flowsDir: flowMaps, p.configDir: configMaps(spec)} {
		for _, name := range names {
			m, err := openPinnedMap(filepath.Join(p.root, dir), name, spec.Maps)
			if err != nil {
				return nil, errors.Join(err, p.close())
			}
			p.maps[name] = m
		}
	}
	if err := p.resize(spec.Maps["zaroz_flows"], c); err != nil {
		return nil, errors.Join(fmt.Errorf("resize the flow table: %w", err), p.close())
	}
	return p, nil
}

// forPrograms returns the maps that the programs refer to, by name.
func (p *pins) forPrograms() map[string]*ebpf.Map {
	maps := map[string]*ebpf.Map{}
	for name, m := range p.maps {
		if m.outer != nil {
			maps[outerName(name)] = m.outer
		} else {
			maps[name] = m.Map
		}
	}
	return maps
}

func checkBpffs(dir string) error {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if errors.Is(err, fs.ErrNotExist) {
		err = unix.Statfs(filepath.Dir(dir), &stat)
	}
	if err != nil || uint32(stat.Type) != unix.BPF_FS_MAGIC {
		return fmt.Errorf("pin folder %q is not on a BPF file system; on the node, run: mount -t bpf bpf /sys/fs/bpf", dir)
	}
	return nil
}

func (p *pins) resize(spec *ebpf.MapSpec, c Config) error {
	pinned := p.maps["zaroz_flows"].Map
	if pinned.MaxEntries() == spec.MaxEntries {
		return nil
	}
	var held uint32
	if err := eachEntry(pinned, func(*bpf.ZarozTuple, *bpf.ZarozFlow) error { held++; return nil }); err != nil {
		return err
	}
	// The old programs go on adding flows until Attach, so a smaller table needs room to spare.
	if held > spec.MaxEntries/2 && spec.MaxEntries < pinned.MaxEntries() {
		c.Log.Warn("The flow table keeps its size until a restart finds the smaller one at most half full",
			"flows", held/2, "size", pinned.MaxEntries()/2, "wanted", c.MaxFlows)
		spec.MaxEntries = pinned.MaxEntries()
		return nil
	}
	resized, err := ebpf.NewMap(spec)
	if err != nil {
		return err
	}
	p.oldFlows, p.maps["zaroz_flows"].Map = pinned, resized
	return nil
}

// copyFlows fills a resized flow table. A flow that the old programs confirm after the copy is still in
// zaroz_new_flows, where the new programs find it.
func (p *pins) copyFlows() error {
	if p.oldFlows == nil {
		return nil
	}
	err := eachEntry(p.oldFlows, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow) error {
		return p.maps["zaroz_flows"].Put(key, flow)
	})
	if err != nil {
		return fmt.Errorf("resize the flow table: %w", err)
	}
	return nil
}

// commit pins a resized flow table in place of the old one, and unpins the maps that only the old programs used.
func (p *pins) commit() error {
	if p.oldFlows != nil {
		flows := p.maps["zaroz_flows"]
		if err := errors.Join(replacePin(flows.path, flows.Map), p.oldFlows.Close()); err != nil {
			return fmt.Errorf("pin the resized flow table: %w", err)
		}
		p.oldFlows = nil
	}
	return removePins(p.root, configPrefix, p.configDir, os.RemoveAll)
}

// removePins calls remove for each folder in root whose name starts with prefix, except the one named keep.
func removePins(root, prefix, keep string, remove func(dir string) error) error {
	suffixes, err := bpfutil.ListPins(root, prefix)
	for _, suffix := range suffixes {
		if name := prefix + suffix; name != keep {
			err = errors.Join(err, remove(filepath.Join(root, name)))
		}
	}
	return err
}

func (p *pins) close() error {
	err := p.oldFlows.Close()
	for _, m := range p.maps {
		err = errors.Join(err, m.close())
	}
	return err
}
