package status

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

// newFleet returns a namespace with 25 units to a node, and 100 to a workload. Every other unit is full.
func newFleet(t testing.TB, units int) *Facts {
	one, f := newScene(t), newScene(t).Facts
	for i := range units {
		name, node, workload := fmt.Sprint("unit-", i), fmt.Sprint("node-", i/25), fmt.Sprint("arena-", i/100)
		pod, unit := one.pod.DeepCopy(), one.unit.DeepCopy()
		pod.Name, pod.Spec.NodeName, pod.Labels[api.WorkloadLabel] = name, node, workload
		unit.Name, unit.Status.Node, unit.Spec.Workload = name, node, workload
		if i%2 == 0 {
			unit.Status.InSet, unit.Status.Reason = false, api.ReasonNotAccepting
		}
		f.Pods.Items, f.Units.Items = append(f.Pods.Items, *pod), append(f.Units.Items, *unit)
		if i%25 == 0 {
			n, agent := one.Nodes.Items[0], one.SystemPods.Items[0]
			n.Name, agent.Spec.NodeName = node, node
			f.Nodes.Items, f.SystemPods.Items = append(f.Nodes.Items, n), append(f.SystemPods.Items, agent)
		}
		if i%100 == 0 {
			service := one.service.DeepCopy()
			service.Name, service.Labels[api.WorkloadLabel] = workload, workload
			f.Services.Items = append(f.Services.Items, *service)
		}
	}
	return f
}

// BenchmarkExplain times a report on a whole namespace, once its objects have been read.
func BenchmarkExplain(b *testing.B) {
	for _, units := range []int{500, 5000, 50000} {
		b.Run(fmt.Sprint(units, " units"), func(b *testing.B) {
			f := newFleet(b, units)
			for b.Loop() {
				_, err := f.Explain("")
				require.NoError(b, err)
			}
		})
	}
}
