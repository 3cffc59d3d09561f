package allocation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// recheckTime is how often a workload with Pending Allocations is looked at. Not everything that frees a
// unit is a change to it: an uncordoned node is not, nor is the time.
const recheckTime = 2 * time.Second

// due returns the Pending Allocations that could get a unit now, or whose message is no longer true.
func (a *Allocator) due() (keys []cluster.Key) {
	for _, workload := range a.Allocations.IndexKeys(cluster.Pending) {
		waiting := slices.DeleteFunc(a.Allocations.By(cluster.Pending, workload), func(al *api.Allocation) bool { return al.Spec.Expires != nil })
		if len(waiting) == 0 {
			continue
		}
		free := slices.DeleteFunc(a.Units.By(cluster.Free, workload), func(u *api.Unit) bool { return !a.View.Unit(u).Free() })
		slices.SortFunc(waiting, seniority)
		for _, al := range waiting {
			message := a.shortage(al)
			if err := a.check(al); err != nil {
				message = err.Error()
			} else if criteria, _ := criteriaOf(al); slices.ContainsFunc(free, criteria.Matches) {
				message = ""
			}
			if message == "" || message != al.Status.Message {
				keys = append(keys, cluster.KeyOf(al))
			}
		}
	}
	return keys
}

// check finds what stands in an Allocation's way however many units are free.
func (a *Allocator) check(al *api.Allocation) error {
	if al.Fault != "" {
		return errors.New(al.Fault)
	}
	if _, err := criteriaOf(al); err != nil {
		return fmt.Errorf("selector: %w", err)
	}
	for _, other := range a.Allocations.By(cluster.ByID, idOf(al)) {
		ahead := other.Status.Phase == api.Allocated || al.Spec.Candidate == nil && (other.Spec.Candidate != nil || seniority(other, al) < 0)
		if other.Name != al.Name && ahead {
			return fmt.Errorf("the Allocation %s has the same id", other.Name)
		}
	}
	if a.terminating(al) {
		return ErrTerminating
	}
	return nil
}

func (a *Allocator) terminating(al *api.Allocation) bool {
	w := a.Workloads.Get(workloadOf(al))
	return w != nil && w.DeletionTimestamp != nil
}

func (a *Allocator) shortage(al *api.Allocation) string {
	switch {
	case !a.Known(workloadOf(al)):
		return "there is no workload " + al.Spec.Workload
	case al.Spec.Key != "":
		return "the workload has no free unit with that key"
	case al.Spec.Selector != nil:
		return "no free unit matches the selector"
	}
	return "no unit is free"
}

// Known says whether the stores hold a Workload of that name, or anything with its label.
func (a *Allocator) Known(workload cluster.Key) bool {
	return a.Workloads.Get(workload) != nil || a.Pods.Count(cluster.ByWorkload, workload) > 0 ||
		a.Services.Count(cluster.ByWorkload, workload) > 0
}

func (a *Allocator) explain(ctx context.Context, al *api.Allocation, message string) error {
	_, err := a.Allocations.PatchStatus(ctx, al, func(al *api.Allocation) { al.Status.Message = message })
	return err
}

func workloadOf(al *api.Allocation) cluster.Key {
	return cluster.Key{Namespace: al.Namespace, Name: al.Spec.Workload}
}
