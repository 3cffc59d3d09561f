// Package endpoints writes the EndpointSlices of the Services that lead to units, and keeps autoscalers
// off the nodes that relay their flows.
package endpoints

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
)

// batch is how long changes are gathered. Every node hears every write of a slice.
const batch = 200 * time.Millisecond

// warnAgain renews a warning before its Event expires.
const warnAgain = 30 * time.Minute

type writer struct {
	*cluster.Cluster
	warned *cache.Expiring
}

// Slices returns the loop that keeps the EndpointSlices of each workload's Services.
func Slices(c *cluster.Cluster) cluster.Loop {
	w := &writer{c, cache.NewExpiringWithClock(c.Clock)}
	return cluster.Loop{Name: "endpoints", Reconcile: w.reconcile, Triggers: []cluster.Trigger{
		cluster.On(c.Services, 0, cluster.WorkloadInLabel),
		cluster.On(c.Slices, batch, cluster.WorkloadInLabel),
		cluster.On(c.Units, batch, cluster.WorkloadOf),
		cluster.On(c.Pods, batch, cluster.WorkloadInLabel),
		c.OnNodeState(cluster.WorkloadOf),
	}}
}

func (w *writer) reconcile(ctx context.Context, workload cluster.Key) (time.Duration, error) {
	// A Service that has lost its label is found through the slices that it leaves behind.
	services := map[cluster.Key]bool{}
	for _, s := range w.Services.By(cluster.ByWorkload, workload) {
		services[cluster.KeyOf(s)] = true
	}
	for _, s := range w.Slices.By(cluster.ByWorkload, workload) {
		services[serviceOf(s)] = true
	}
	if len(services) == 0 {
		return 0, nil
	}
	var errs []error
	for key := range services {
		errs = append(errs, w.write(ctx, workload, key))
	}
	return warnAgain, errors.Join(errs...)
}

// write brings the slices that tie a Service to a workload up to date.
func (w *writer) write(ctx context.Context, workload, key cluster.Key) error {
	var groups map[string]*group
	service := w.Services.Get(key)
	if service != nil && cluster.WorkloadInLabel(service) == workload && api.HasClusterIP(service) {
		units := w.UnitsOf(workload)
		if api.Balanced(service) {
			groups = groupUnits(service, units, w.zone)
		}
		w.warn(service, units)
	}
	old := slices.DeleteFunc(w.Slices.By(cluster.ByWorkload, workload), func(s *discoveryv1.EndpointSlice) bool {
		return serviceOf(s) != key
	})
	slices.SortFunc(old, func(a, b *discoveryv1.EndpointSlice) int { return strings.Compare(a.Name, b.Name) })

	// New slices go first, so that an endpoint whose ports changed is never in none.
	for i, slice := range slices.Backward(pack(old, groups)) {
		var err error
		switch {
		case i >= len(old):
			slice.ObjectMeta = metav1.ObjectMeta{
				Namespace: key.Namespace, GenerateName: key.Name + "-", OwnerReferences: ownedBy(service),
				Labels: map[string]string{
					discoveryv1.LabelServiceName: key.Name, discoveryv1.LabelManagedBy: api.SliceManager, api.WorkloadLabel: workload.Name,
				},
			}
			_, err = w.Slices.Create(ctx, slice)
		case len(slice.Endpoints) == 0:
			err = w.Slices.Delete(ctx, old[i])
		default:
			_, err = w.Slices.Patch(ctx, old[i], func(s *discoveryv1.EndpointSlice) {
				s.Endpoints, s.OwnerReferences = slice.Endpoints, ownedBy(service)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownedBy does not block the Service's deletion, for which a load balancer may need its endpoints.
func ownedBy(s *corev1.Service) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: s.Name, UID: s.UID, Controller: new(true)}}
}

func (w *writer) zone(name string) string {
	if node := w.Nodes.Get(cluster.NodeKey(name)); node != nil {
		return node.Labels[corev1.LabelTopologyZone]
	}
	return ""
}

func (w *writer) warn(service *corev1.Service, units []view.Unit) {
	for reason, message := range warnings(service, units) {
		key := string(service.UID) + message
		if _, done := w.warned.Get(key); !done {
			w.warned.Set(key, nil, warnAgain)
			w.Warn(service, reason, message)
		}
	}
}

// serviceOf returns the key of a slice's Service.
func serviceOf(s *discoveryv1.EndpointSlice) cluster.Key {
	return cluster.Key{Namespace: s.Namespace, Name: s.Labels[discoveryv1.LabelServiceName]}
}
