//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// longWait is how long a matchmaker waits before the test logs what it is waiting for.
const longWait = 30 * time.Second

// trace explains a long wait. From longWait on, it logs the state of the pool each time that changes, until stop is
// called.
func (c *chaos) trace(what string) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	start, done := time.Now(), make(chan struct{})
	go func() {
		defer close(done)
		for wait, last := longWait, ""; sleep(ctx, wait); wait = 5 * time.Second {
			if now := c.describePool(ctx); now != last && ctx.Err() == nil {
				last = now
				c.logf("%s has waited %v:%s", what, time.Since(start).Round(time.Second), now)
			}
		}
	}()
	return func() {
		cancel()
		<-done
		if waited := time.Since(start); waited > longWait {
			c.logf("%s took %v", what, waited.Round(time.Second))
		}
	}
}

func (c *chaos) logf(format string, args ...any) {
	c.t.Helper()
	c.t.Logf("%s %s", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// describePool returns a line for each object that can delay an allocation.
func (c *chaos) describePool(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var (
		nodes       corev1.NodeList
		lease       coordinationv1.Lease
		system      corev1.PodList
		workload    api.Workload
		units       api.UnitList
		allocations api.AllocationList
	)
	if errors.Join(
		Kube.List(ctx, &nodes),
		Kube.Get(ctx, client.ObjectKey{Namespace: SystemNamespace, Name: api.ControllerName}, &lease),
		Kube.List(ctx, &system, client.InNamespace(SystemNamespace)),
		c.ns.Client.Get(ctx, client.ObjectKey{Name: "pool"}, &workload),
		c.ns.Client.List(ctx, &units, client.MatchingLabels{api.WorkloadLabel: "pool"}),
		c.ns.Client.List(ctx, &allocations),
	) != nil {
		return " the API server does not answer"
	}
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, "\n"+format, args...) }
	for _, n := range nodes.Items {
		line("node %s: ready=%v cordoned=%v", n.Name, isReady(n), n.Spec.Unschedulable)
	}
	for _, p := range system.Items {
		holder := lease.Spec.HolderIdentity
		running := len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].State.Running != nil
		line("%s on %s: running=%v leader=%v", p.Name, p.Spec.NodeName, running, holder != nil && *holder == p.Name)
	}
	if ready := meta.FindStatusCondition(workload.Status.Conditions, api.ConditionReady); ready != nil {
		line("pool: free=%d %s %s; back-off %v", workload.Status.FreeReplicas, ready.Reason, ready.Message, workload.Status.BackOff)
	}
	for _, u := range units.Items {
		line("%s on %s: %s inSet=%v %s allocated=%v drain=%v", u.Name, u.Status.Node, u.Status.Phase, u.Status.InSet, u.Status.Reason,
			u.Claim() != nil, u.Spec.Drain != nil)
	}
	for _, a := range allocations.Items {
		line("allocation %s: %s %s deleted=%v", a.Name, a.Status.Phase, a.Status.Message, a.DeletionTimestamp != nil)
	}
	return text.String()
}

func isReady(n corev1.Node) bool {
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}
