package endpoints

import (
	"context"
	"errors"
	"fmt"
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

// batchDelay is how long changes are gathered, because every write of a slice is sent to every node.
const batchDelay = 200 * time.Millisecond

// warnAgain is how often a warning is repeated, so that its Event does not expire.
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
		cluster.On(c.Slices, batchDelay, cluster.WorkloadInLabel),
		cluster.On(c.Units, batchDelay, cluster.WorkloadOf),
		cluster.On(c.Pods, batchDelay, cluster.WorkloadInLabel),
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
	service, old := w.Services.Get(key), w.Slices.By(cluster.ByWorkload, workload)
	if service != nil && cluster.WorkloadInLabel(service) == workload && api.HasClusterIP(service) {
		units := w.UnitsOf(workload)
		if api.Balanced(service) {
			groups = groupUnits(service, units, old, w.zone)
		}
		w.warn(service, units)
	}
	old = slices.DeleteFunc(old, func(s *discoveryv1.EndpointSlice) bool { return serviceOf(s) != key })
	slices.SortFunc(old, func(a, b *discoveryv1.EndpointSlice) int { return strings.Compare(a.Name, b.Name) })

	// New slices are written first, so that an endpoint whose ports have changed is always in some slice.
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

// ownedBy returns the owner references of a Service's slices. They do not block the Service's deletion, during which a
// load balancer may still need its endpoints.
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
	once := func(reason, message string) {
		key := string(service.UID) + message
		if _, done := w.warned.Get(key); !done {
			w.warned.Set(key, nil, warnAgain)
			w.Warn(service, reason, message)
		}
	}
	for reason, message := range warnings(service, units) {
		once(reason, message)
	}
	var pods []*corev1.Pod
	for _, u := range units {
		pods = append(pods, u.Pod)
	}
	for _, fault := range append(view.ServiceFaults(service), view.PassthroughFaults(service, pods)...) {
		once(fault.Reason, fault.Message+" "+fault.Remedy)
	}
}

// serviceOf returns the key of a slice's Service.
func serviceOf(s *discoveryv1.EndpointSlice) cluster.Key {
	return cluster.Key{Namespace: s.Namespace, Name: s.Labels[discoveryv1.LabelServiceName]}
}

// warnings returns what cannot be balanced about a Service, by the reason of its Event.
func warnings(service *corev1.Service, units []view.Unit) map[string]string {
	found := map[string]string{}
	if len(service.Spec.Selector) > 0 {
		found["HasSelector"] = "Kubernetes lists full units as ready for a Service with a selector: remove spec.selector"
	}
	for _, p := range service.Spec.Ports {
		if p.Protocol == corev1.ProtocolSCTP {
			found["UnsupportedProtocol"] = fmt.Sprintf(
				"port %d is SCTP, and Zaroz balances only TCP and UDP: it is left to kube-proxy, which follows signals later", p.Port)
			continue
		}
		if slices.ContainsFunc(units, func(u view.Unit) bool { return u.Pod != nil && api.TargetPort(p, &u.Pod.Spec) == 0 }) {
			found["UnknownPortName"] = fmt.Sprintf(
				"port %d leads to %q, and units without a %s container port of that name get none of its traffic: correct targetPort or name the port",
				p.Port, p.TargetPort.StrVal, p.Protocol)
		}
	}
	return found
}
