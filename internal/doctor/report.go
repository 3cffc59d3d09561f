package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The results, as in the check of a node.
const (
	OK   = "ok"
	Warn = "warn" // not checked, or it works with a drawback
	Fail = "FAIL"
)

// Check is how a check came out on some nodes. One that came out in several ways appears once for each.
type Check struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	// Detail describes the first failure, or says why the check was not made.
	Detail string   `json:"detail,omitempty"`
	Nodes  []string `json:"nodes,omitempty"`
	// Flows lists protocols with their IP families, such as TCP/IPv4.
	Flows  []string `json:"flows,omitempty"`
	Cause  Cause    `json:"cause,omitempty"`
	Remedy string   `json:"remedy,omitempty"`
}

// Report is the outcome of a run.
type Report []Check

// Failed reports whether any check has failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r, func(c Check) bool { return c.Result == Fail })
}

// add merges a check into an earlier one that came out the same way, on the same nodes or for the same flows.
func (r *Report) add(c Check) {
	i := slices.IndexFunc(*r, func(old Check) bool {
		return old.Name == c.Name && old.Result == c.Result && old.Cause == c.Cause && (c.Result == Fail || old.Detail == c.Detail) &&
			(slices.Equal(old.Nodes, c.Nodes) || slices.Equal(old.Flows, c.Flows))
	})
	if i < 0 {
		c.Detail = strings.Join(strings.Fields(c.Detail), " ")
		*r = append(*r, c)
		return
	}
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(append(a, b...)))) }
	old := &(*r)[i]
	old.Nodes, old.Flows = union(old.Nodes, c.Nodes), union(old.Flows, c.Flows)
}

func (r *Report) addTrials(trials []*trial, policies bool) {
	failures := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !t.failed() })
	byNode := map[string]Report{}
	for _, t := range trials {
		c := Check{Name: t.check, Result: OK, Nodes: []string{t.node}, Flows: []string{fmt.Sprintf("%s/%s", t.protocol(), t.family)}}
		if t.skipped != "" {
			c.Result, c.Detail = Warn, "not checked: "+t.skipped
		} else if !t.OK {
			c.Result, c.Cause = Fail, diagnose(t, failures, policies)
			c.Detail = fmt.Sprintf("%s from %s to %s: %s", t.protocol(), t.from.Spec.NodeName, t.To, t.Outcome)
			if t.Detail != "" {
				c.Detail += " (" + t.Detail + ")"
			}
			if t.path != t.check {
				c.Detail = t.path + ": " + c.Detail
			}
		}
		checks := byNode[t.node]
		checks.add(c)
		byNode[t.node] = checks
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		for _, c := range byNode[node] {
			r.add(c)
		}
	}
}

// finish sorts the checks, and gives each failure its remedy.
func (r Report) finish(o Options) Report {
	for i, c := range r {
		r[i].Remedy = strings.NewReplacer("NAMESPACE", o.Namespace, "SYSTEM", o.SystemNamespace).Replace(cmp.Or(remedies[c.Cause], clusterRemedies[c.Cause]))
	}
	slices.SortStableFunc(r, func(a, b Check) int {
		return cmp.Compare(slices.Index(checkOrder, a.Name), slices.Index(checkOrder, b.Name))
	})
	return r
}

// String has a line for each check, and then each cause's remedy.
func (r Report) String() string {
	var lines, causes []string
	for _, c := range r {
		parts := slices.DeleteFunc([]string{someOf(c.Nodes), strings.Join(c.Flows, " "), string(c.Cause), c.Detail}, func(s string) bool { return s == "" })
		lines = append(lines, fmt.Sprintf("%-4s  %-13s  %s\n", c.Result, c.Name, strings.Join(parts, "; ")))
		if remedy := fmt.Sprintf("\n%s: %s\n", c.Cause, c.Remedy); c.Cause != "" && !slices.Contains(causes, remedy) {
			causes = append(causes, remedy)
		}
	}
	return strings.Join(append(lines, causes...), "")
}

// someOf lists names, and leaves out the rest of a long list.
func someOf(names []string) string {
	if len(names) > 5 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:4], ", "), len(names)-4)
	}
	return strings.Join(names, ", ")
}
