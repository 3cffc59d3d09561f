package lb

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"zaroz.dev/zaroz/internal/bpfutil"
)

// flowVersion is the version of the layout and meaning of flowMaps. A new version needs a way to keep the
// flows of the last one, as in flows_v1.go, so a test compares each version with a file in testdata.
const flowVersion = 2

// flowMaps are the maps that cannot be rebuilt, and those that their entries rely on.
var flowMaps = []string{"zaroz_flows", "zaroz_live", "zaroz_new_flows", "zaroz_ports", "zaroz_sockets", "zaroz_targets"}

// configMaps lists the other maps, which the agent can rebuild. Their version is a hash of their layout.
func configMaps(spec *ebpf.CollectionSpec) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(spec.Maps)), func(name string) bool {
		return !bpfutil.IsOurs(name) || strings.HasPrefix(name, outerPrefix) || slices.Contains(flowMaps, name)
	})
}

// layout describes maps down to the name of each field and enum constant, so to rename one changes the
// layout. MapSpec.Compatible compares only sizes, and would miss two fields that have changed places.
func layout(spec *ebpf.CollectionSpec, names []string) string {
	var text strings.Builder
	for _, name := range names {
		m := spec.Maps[name]
		fmt.Fprintf(&text, "%s: type %d, flags %d, entries %d\n  key %s\n  value %s\n",
			name, m.Type, m.Flags, m.MaxEntries, describe(m.Key), describe(m.Value))
	}
	return text.String()
}

func describe(t btf.Type) string {
	var parts []string
	switch t := btf.UnderlyingType(t).(type) {
	case *btf.Array:
		return fmt.Sprintf("[%d]%s", t.Nelems, describe(t.Type))
	case *btf.Struct:
		for _, m := range t.Members {
			parts = append(parts, fmt.Sprintf("%s@%d %s", m.Name, m.Offset.Bytes(), describe(m.Type)))
		}
	case *btf.Enum:
		for _, v := range t.Values {
			parts = append(parts, fmt.Sprintf("%s=%d", v.Name, v.Value))
		}
	}
	size, _ := btf.Sizeof(t)
	if parts == nil {
		return fmt.Sprintf("%dB", size)
	}
	return fmt.Sprintf("%dB{%s}", size, strings.Join(parts, ", "))
}
