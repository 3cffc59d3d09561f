package platform

import (
	"context"
	"log/slog"
	"time"

	"zaroz.dev/zaroz/platform/cluster"
)

// faultLoop returns a loop that names each object of a store that cannot be read in full, in an Event and in the log.
func faultLoop[T cluster.Object](c *cluster.Cluster, s *cluster.Store[T], faultOf func(T) string) cluster.Loop {
	faulty := func(obj T) (key cluster.Key) {
		if faultOf(obj) != "" {
			key = cluster.KeyOf(obj)
		}
		return key
	}
	report := func(_ context.Context, key cluster.Key) (time.Duration, error) {
		var none T
		if obj := s.Get(key); obj != none && faultOf(obj) != "" {
			slog.Warn("an object cannot be read in full", "kind", s.Kind(), "object", key.String(), "fault", faultOf(obj))
			c.Warn(obj, "Unreadable", faultOf(obj))
		}
		return 0, nil
	}
	return cluster.Loop{Name: "fault", Reconcile: report, Triggers: []cluster.Trigger{cluster.On(s, time.Second, faulty)}}
}
