//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// usage is a process's anonymous memory and number of open files.
type usage struct{ MemoryKiB, Descriptors int }

func (p *Pod) usage() usage {
	process := p.Process()
	status, err := process.NewStatus()
	require.NoError(p.t, err)
	descriptors, err := process.FileDescriptorsLen()
	require.NoError(p.t, err)
	return usage{int(status.RssAnon >> 10), descriptors}
}

// agentResources counts the mounts, files, map entries and goroutines of a node's agent.
func agentResources(t require.TestingT, n Node) map[string]int {
	counts := map[string]int{}
	mounts, err := os.ReadFile(n.Path("/proc/1/mountinfo"))
	require.NoError(t, err)
	counts["mounts"] = strings.Count(string(mounts), " /run/zaroz/")
	counts["CSI mounts"] = strings.Count(string(mounts), "/kubernetes.io~csi/")

	for _, dir := range []string{"/run/zaroz/units", "/run/zaroz/state"} {
		require.NoError(t, filepath.Walk(n.Path(dir), func(_ string, _ os.FileInfo, err error) error {
			counts["files in "+dir]++
			return err
		}))
	}
	for name, entries := range mapsOf(t, n) {
		counts["entries in "+name] = len(entries)
	}

	var goroutines int
	_, err = fmt.Sscanf(n.Debug(t, "/debug/pprof/goroutine?debug=1"), "goroutine profile: total %d", &goroutines)
	require.NoError(t, err)
	counts["goroutines"] = goroutines
	return counts
}

// mapsOf returns the entries of the node's maps by name, each as its key's bytes and its value's.
func mapsOf(t require.TestingT, n Node) map[string][][]byte {
	entries := map[string][][]byte{}
	for _, pin := range n.MapPins(t) {
		entries[filepath.Base(pin)] = entriesOf(t, pin)
	}
	return entries
}

func entriesOf(t require.TestingT, pin string) (entries [][]byte) {
	table, err := ebpf.LoadPinnedMap(pin, nil)
	require.NoError(t, err)
	defer table.Close()
	switch table.Type() {
	case ebpf.Array, ebpf.ArrayOfMaps, ebpf.PerCPUArray, ebpf.SkStorage: // These have a fixed size, or are freed with their socket.
		return nil
	}
	var key, value []byte
	cursor := table.Iterate()
	for cursor.Next(&key, &value) {
		entries = append(entries, slices.Concat(key, value))
	}
	require.NoError(t, cursor.Err())
	return entries
}

// unitsInSet returns the namespace/name of each unit that is in the set by the node's BPF map.
func (n Node) unitsInSet(t require.TestingT) (names []string) {
	for _, entry := range n.MapEntries(t, "zaroz_units") {
		var unit struct {
			Value struct {
				Name  string
				InSet bool `json:"in_set"`
			}
		}
		require.NoError(t, json.Unmarshal(entry, &unit))
		if unit.Value.InSet {
			names = append(names, unit.Value.Name)
		}
	}
	return names
}

// tcxPrograms lists what is attached to the node's uplink, which older bpftools cannot show.
func (n Node) tcxPrograms(t *testing.T) (programs []link.AttachedProgram) {
	target, err := netns.GetFromPath(n.Path("/proc/1/ns/net"))
	require.NoError(t, err)
	defer target.Close()
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with this goroutine.
		result <- func() error {
			if err := netns.Set(target); err != nil {
				return err
			}
			uplink, err := netlink.LinkByName("eth0")
			if err != nil {
				return err
			}
			for _, hook := range []ebpf.AttachType{ebpf.AttachTCXIngress, ebpf.AttachTCXEgress} {
				found, err := link.QueryPrograms(link.QueryOptions{Target: uplink.Attrs().Index, Attach: hook})
				if errors.Is(err, unix.EINVAL) {
					return nil // a kernel without TCX
				} else if err != nil {
					return err
				}
				programs = append(programs, found.Programs...)
			}
			return nil
		}()
	}()
	require.NoError(t, <-result)
	return programs
}
