package players

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"

	"zaroz.dev/zaroz/internal/bpfutil"
)

// filterHandle identifies our clsact filters in a pod.
const filterHandle = 0x5a50

// attach puts the program on each Ethernet link of the calling thread's namespace, in place of any earlier
// one. Neither a TCX link nor a clsact filter keeps the namespace alive.
func (m *Monitor) attach(dir string, program *ebpf.Program, t *table) error {
	devices, err := ethernetLinks()
	if err != nil {
		return err
	}
	if len(devices) == 0 {
		return errors.New("the pod has no Ethernet link")
	}
	tc := bpfutil.TC{Handle: filterHandle, ForceClsact: m.clsact, BeforeClsact: func() { t.Clsact = 1 }}
	named := bpfutil.NewProgram(program, programName)
	for _, device := range devices {
		for _, hook := range bpfutil.Hooks {
			pin := filepath.Join(dir, fmt.Sprint(linkPrefix, device.Attrs().Index, "-", hook.Name))
			if err := tc.Attach(device.Attrs().Index, hook, named, pin); err != nil {
				return fmt.Errorf("attach to the pod's %s: %w", device.Attrs().Name, err)
			}
		}
	}
	return nil
}

func ethernetLinks() ([]netlink.Link, error) {
	devices, err := netlink.LinkList()
	return slices.DeleteFunc(devices, func(d netlink.Link) bool { return d.Attrs().EncapType != "ether" }), err
}

// detach takes the program off the pod that has this pin folder, and removes the folder. The kernel
// detaches a TCX link once it is unpinned, but clsact filters have to be deleted inside the pod.
func detach(dir string) error {
	if ns, clsact, err := pinnedNamespace(dir); err == nil && clsact {
		if err := ns.run(deleteFilters); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}

func deleteFilters() error {
	devices, err := ethernetLinks()
	for _, device := range devices {
		err = errors.Join(err, bpfutil.TC{Handle: filterHandle}.DeleteFilters(device.Attrs().Index))
	}
	return err
}
