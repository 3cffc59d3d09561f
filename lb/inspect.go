package lb

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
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
	checks := []Check{inspectNetfilter(), inspectKernel(), Checked("bpffs", c.PinDir+" is on a BPF file system", checkBpffs(c.PinDir))}
	links, err := readLinks()
	if err = cmp.Or(c.check(), err); err != nil {
		links = nil
	}
	before, _ := attached.links(c.PinDir) // The folder is missing if no agent has run yet.
	var names []string
	var hooks []Check
	for _, l := range uplinksAmong(links, c.Uplinks, []netip.Addr{self}, before) {
		names, hooks = append(names, l.name), append(hooks, inspectUplink(l, c.clsact))
	}
	uplinks := Checked("uplinks", strings.Join(names, ", "), err)
	if err == nil && len(names) == 0 {
		uplinks.Result, uplinks.Detail = Warn, "no link is one, so traffic from outside is left to kube-proxy; name the uplinks with --uplinks"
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
	spec.Maps["zaroz_flows"].MaxEntries = minNewFlows
	objs, err := load(spec, nil)
	if err != nil {
		return Checked("kernel", "", err)
	}
	objs.Close()
	return Checked("kernel", fmt.Sprintf("Linux %s accepts all %d programs", unix.ByteSliceToString(name.Release[:]), len(spec.Programs)), nil)
}

// inspectNetfilter writes the real rules, with no target, into a table that goes away with its socket.
func inspectNetfilter() Check {
	r, err := newRuleTables(0) // in this thread's namespace
	if err == nil {
		err = errors.Join(r.fill(r.owned, nil), r.commit(), r.close())
	}
	return Checked("nftables", "the kernel accepts the rules", err)
}
