package lb

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"

	"zaroz.dev/zaroz/internal/bpfutil"
)

// inspectUplink lists the programs on a link, and warns of any that runs before ours and so may take its packets.
func inspectUplink(l nodeLink, clsact bool) Check {
	name := "hooks " + l.name
	var lists, ahead []string
	var absent bool
	for _, hook := range slices.Backward(bpfutil.Hooks) {
		programs, err := uplinkPrograms(l.index, hook, clsact)
		if err != nil {
			return Checked(name, "", err)
		}
		ours := slices.IndexFunc(programs, bpfutil.IsOurs)
		absent, ahead = absent || ours < 0, append(ahead, programs[:max(ours, 0)]...)
		lists = append(lists, hook.Name+": "+cmp.Or(strings.Join(programs, ", "), "nothing"))
	}
	device, err := netlink.LinkByIndex(l.index)
	if err != nil {
		return Checked(name, "", err)
	}
	if xdp := device.Attrs().Xdp; xdp != nil && xdp.Attached {
		ahead = append(ahead, "an XDP program")
	}
	detail := strings.Join(lists, "; ")
	switch {
	case absent:
		return Check{name, Warn, detail + "; ours are not attached, so kube-proxy balances here until an agent starts"}
	case len(ahead) > 0:
		return Check{name, Warn, fmt.Sprintf("%s; before ours runs %s, which may take players' packets away; have it pass them on, or attach it behind ours",
			detail, strings.Join(slices.Compact(ahead), ", "))}
	}
	return Checked(name, detail, nil)
}

// uplinkPrograms names a hook's programs and filters, in the order in which they run.
func uplinkPrograms(index int, hook bpfutil.Hook, clsact bool) ([]string, error) {
	programs, err := attachedPrograms(index, hook.TCX)
	// A kernel without TCX fails the query with no specific error, so any error is taken to mean clsact.
	if err != nil || clsact {
		if err := bpfutil.CheckQdiscs(index); err != nil {
			return nil, err
		}
	}
	filters, err := hook.Filters(index)
	for _, f := range filters {
		if filter, ok := f.(*netlink.BpfFilter); ok {
			programs = append(programs, filter.Name)
		} else {
			programs = append(programs, "a "+f.Type()+" filter")
		}
	}
	return programs, err
}

// inspectCgroup looks for other programs on the socket hooks. The kernel runs all programs of a hook, so
// two of them may both translate one call.
func inspectCgroup(root string) Check {
	const name = "hooks cgroup"
	dir, err := os.Open(root)
	if err != nil {
		return Checked(name, "", err)
	}
	defer dir.Close()
	var others []string
	var ours int
	for _, hook := range socketHooks {
		programs, err := attachedPrograms(int(dir.Fd()), hook.attach)
		if err != nil {
			return Checked(name, "", withRemedy(err))
		}
		if slices.ContainsFunc(programs, bpfutil.IsOurs) {
			ours++
		}
		others = append(others, slices.DeleteFunc(programs, bpfutil.IsOurs)...)
	}
	detail := fmt.Sprintf("ours are on %d of %d socket hooks", ours, len(socketHooks))
	switch {
	case len(others) > 0:
		return Check{name, Warn, fmt.Sprintf("%s, beside %s; if those balance Services too, give the agent --socket-hooks=false", detail, strings.Join(others, ", "))}
	case ours < len(socketHooks):
		return Check{name, Warn, detail + ", so kube-proxy balances this node's clients until an agent starts"}
	}
	return Checked(name, detail+", alone", nil)
}

func attachedPrograms(target int, attach ebpf.AttachType) (names []string, err error) {
	found, err := link.QueryPrograms(link.QueryOptions{Target: target, Attach: attach})
	if err != nil {
		return nil, err
	}
	for _, attached := range found.Programs {
		program, err := ebpf.NewProgramFromID(attached.ID)
		if err != nil {
			return nil, err
		}
		info, err := program.Info()
		if err := errors.Join(err, program.Close()); err != nil {
			return nil, err
		}
		names = append(names, cmp.Or(info.Name, fmt.Sprint("program ", attached.ID)))
	}
	return names, nil
}
