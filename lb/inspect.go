package lb

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
)

// Check is the outcome of checking one requirement on a node.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	// Detail ends with the remedy, unless the result is OK.
	Detail string `json:"detail"`
}

// Result is how a check came out.
type Result string

// The results.
const (
	OK   Result = "ok"
	Warn Result = "warn" // an agent can run, but may not do all that it should
	Fail Result = "FAIL"
)

// Checked returns a Check that has failed with err or, if err is nil, has passed with the detail.
func Checked(name, detail string, err error) Check {
	if err != nil {
		return Check{name, Fail, err.Error()}
	}
	return Check{name, OK, detail}
}

// Inspect checks whether a datapath with this configuration would work here. It pins and attaches
// nothing, and may run beside an open one. self is the node's address.
func Inspect(c Config, self netip.Addr) []Check {
	checks := []Check{inspectKernel(), Checked("bpffs", c.PinDir+" is on a BPF file system", checkBpffs(c.PinDir))}
	links, err := readLinks()
	err = cmp.Or(c.check(), err)
	attached, _ := attachedUplinks(c.PinDir) // The folder is missing if no agent has run yet.
	var names []string
	var hooks []Check
	for _, l := range links {
		if err == nil && l.isUplink(c.Uplinks, []netip.Addr{self}, slices.Contains(attached, l.index)) {
			names, hooks = append(names, l.name), append(hooks, inspectUplink(l, c.clsact))
		}
	}
	uplinks := Checked("uplinks", strings.Join(names, ", "), err)
	if err == nil && len(names) == 0 {
		uplinks.Result, uplinks.Detail = Warn, "no Ethernet link is one, so traffic from outside is left to kube-proxy; name the uplinks with --uplinks"
	}
	checks = append(append(checks, uplinks), hooks...)
	if c.CgroupRoot != "" {
		checks = append(checks, inspectCgroup(c.CgroupRoot))
	}
	return checks
}

// inspectKernel loads the real programs, with small unpinned maps, to see whether the verifier accepts them.
func inspectKernel() Check {
	var name unix.Utsname
	spec, err := bpf.LoadZaroz()
	if err := cmp.Or(err, unix.Uname(&name)); err != nil {
		return Checked("kernel", "", err)
	}
	spec.Maps["zaroz_flows"].MaxEntries, spec.Maps["zaroz_new_flows"].MaxEntries = minNewFlows, minNewFlows
	objs, conntrack, err := load(spec, nil)
	if err != nil {
		return Checked("kernel", "", err)
	}
	objs.Close()
	check := Checked("kernel", fmt.Sprintf("Linux %s accepts all %d programs", unix.ByteSliceToString(name.Release[:]), len(spec.Programs)), nil)
	if !conntrack {
		check.Result, check.Detail = Warn, check.Detail+"; "+noConntrackWarning
	}
	return check
}
