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
	uplinks, err := findUplinks(c, self)
	var names []string
	for _, l := range uplinks {
		names = append(names, l.name)
	}
	found := Checked("uplinks", strings.Join(names, ", "), err)
	if err == nil && len(uplinks) == 0 {
		found.Result, found.Detail = Warn, "no Ethernet link is one, so traffic from outside is left to kube-proxy; name the uplinks with --uplinks"
	}
	checks = append(checks, found)
	for _, l := range uplinks {
		checks = append(checks, inspectUplink(l, c.clsact))
	}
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

func findUplinks(c Config, self netip.Addr) ([]nodeLink, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	links, err := readLinks()
	attached, _ := attachedUplinks(c.PinDir) // no agent may have run yet
	return slices.DeleteFunc(links, func(l nodeLink) bool {
		return !l.isUplink(c.Uplinks, []netip.Addr{self}, slices.Contains(attached, l.index))
	}), err
}
