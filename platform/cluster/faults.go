package cluster

import (
	"context"
	"log/slog"
	"time"

	"zaroz.dev/zaroz/api"
)

// Faults returns the loop that names each object that has a Fault, in an Event and in the log.
func (c *Cluster) Faults() Loop {
	return Loop{
		Name: "fault",
		Triggers: []Trigger{
			onFault(c.Workloads, workloadFault), onFault(c.Units, unitFault), onFault(c.Allocations, allocationFault),
		},
		Reconcile: func(_ context.Context, key Key) (time.Duration, error) {
			reportFault(c, c.Workloads, key, workloadFault)
			reportFault(c, c.Units, key, unitFault)
			reportFault(c, c.Allocations, key, allocationFault)
			return 0, nil
		},
	}
}

func workloadFault(w *api.Workload) string     { return w.Fault }
func unitFault(u *api.Unit) string             { return u.Fault }
func allocationFault(a *api.Allocation) string { return a.Fault }

func onFault[T Object](s *Store[T], faultOf func(T) string) Trigger {
	return On(s, time.Second, func(obj T) Key {
		if faultOf(obj) == "" {
			return Key{}
		}
		return KeyOf(obj)
	})
}

func reportFault[T Object](c *Cluster, s *Store[T], key Key, faultOf func(T) string) {
	var none T
	if obj := s.Get(key); obj != none && faultOf(obj) != "" {
		slog.Warn("an object cannot be read in full", "kind", s.kind(), "object", key.String(), "fault", faultOf(obj))
		c.Warn(obj, "Unreadable", faultOf(obj))
	}
}
