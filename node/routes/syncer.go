package routes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/checkpoint"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/ports"
)

const topologyFile = "topology"

// Datapath is the part of lb.Datapath that takes routes.
type Datapath interface {
	SetNodes(lb.Nodes) error
	SetService(lb.Service) error
	DeleteService(name string) error
}

// Syncer keeps the routes of one node current.
type Syncer struct {
	datapath   Datapath
	serviceDir checkpoint.Dir[lb.Service]
	nodeDir    checkpoint.Dir[topology]
	public     Public
	log        *slog.Logger
	changed    notify.Notifier

	// services, by file name, and topology are what the datapath has.
	services map[string]lb.Service
	topology topology
	warned   map[string]string // the last warning for each reason

	host      atomic.Value // string
	synced    atomic.Bool
	claims    atomic.Pointer[ports.Claims]
	nodePorts atomic.Pointer[NodePortAddresses]
}

// serviceFile is unique, since neither a namespace nor a Service has an underscore in its name.
func serviceFile(s lb.Service) string { return strings.ReplaceAll(s.Name, "/", "_") }

// Restore puts the routes of the checkpoint in stateDir into the datapath.
func Restore(datapath Datapath, stateDir string, public Public, log *slog.Logger) (*Syncer, error) {
	r := &Syncer{
		datapath: datapath, public: public, log: log, changed: notify.New(), warned: map[string]string{},
		serviceDir: checkpoint.Dir[lb.Service](filepath.Join(stateDir, "services")),
		nodeDir:    checkpoint.Dir[topology](filepath.Join(stateDir, "nodes")),
	}
	saved, err := r.nodeDir.Load(func(topology) string { return topologyFile }, log)
	if err != nil {
		return nil, err
	}
	if t, ok := saved[topologyFile]; ok {
		r.topology = t
		if err := datapath.SetNodes(t.nodes()); err != nil {
			return nil, fmt.Errorf("restore the nodes' addresses: %w", err)
		}
	}
	r.host.Store(r.topology.host())
	r.claims.Store(&ports.Claims{})
	r.nodePorts.Store(new(r.topology.NodePorts))
	if r.services, err = r.serviceDir.Load(serviceFile, log); err != nil {
		return nil, err
	}
	for _, s := range r.services {
		if err := datapath.SetService(s); err != nil {
			return nil, fmt.Errorf("restore Service %s: %w", s.Name, err)
		}
	}
	return r, nil
}

// PublicHost returns the node's address for public endpoints, or "" while it is unknown.
func (r *Syncer) PublicHost() string { return r.host.Load().(string) }

// Synced reports whether the datapath has been given all of the cluster's routes once.
func (r *Syncer) Synced() bool { return r.synced.Load() }

// Refresh has Run work the routes out again. They depend on whether the API server is reachable.
func (r *Syncer) Refresh() { r.changed.Notify() }

// Run follows the cluster until ctx ends. namespace is the agents' own. Run calls onChange when PublicHost
// or Synced has changed, and onNodePorts when NodePorts has.
func (r *Syncer) Run(ctx context.Context, c *kube.Client, namespace string, onChange, onNodePorts func()) {
	var watches sync.WaitGroup
	defer watches.Wait()
	labelled := func(selector string) metav1.ListOptions { return metav1.ListOptions{LabelSelector: selector} }
	services := kube.NewCache(c, c.Core.Services(""), labelled(api.WorkloadLabel), kube.DropManagedFields[*corev1.Service], r.changed)
	endpoints := kube.NewCache(c, c.Discovery.EndpointSlices(""), labelled(discoveryv1.LabelManagedBy+"="+api.SliceManager), kube.DropManagedFields[*discoveryv1.EndpointSlice], r.changed)
	agents := kube.NewCache(c, c.Discovery.EndpointSlices(namespace), labelled(discoveryv1.LabelServiceName+"="+api.AgentName), kube.DropManagedFields[*discoveryv1.EndpointSlice], r.changed)
	self := kube.NewCache(c, c.Core.Nodes(), kube.Named(c.Node), trimNode, r.changed)
	claimed := kube.NewCache(c, c.Core.Services(""), metav1.ListOptions{FieldSelector: withNodePorts}, nodePortsOf, r.changed)
	for _, watch := range []func(context.Context){services.Run, endpoints.Run, agents.Run, self.Run, claimed.Run} {
		watches.Go(func() { watch(ctx) })
	}

	var timeout time.Duration
	for r.changed.Wait(ctx, timeout) {
		services, endpoints, agents, self, claimed := services.Snapshot(), endpoints.Snapshot(), agents.Snapshot(), self.Snapshot(), claimed.Snapshot()
		if services == nil || endpoints == nil || agents == nil || self == nil || claimed == nil {
			continue
		}
		t := topology{Self: r.topology.Self, Public: r.topology.Public, Peers: r.topology.Peers.next(agents, c.Node, time.Now()), NodePorts: *r.nodePorts.Load()}
		for _, node := range self {
			host, err := ptr.Deref(t.Public, publicHost{Host: t.host()}).next(node, r.public.AddressTypes)
			r.warn(c, "BadPublicHost", err)
			t.Self, t.Public = readNode(node), &host
		}
		byService := map[string][]*discoveryv1.EndpointSlice{}
		for _, slice := range endpoints {
			name := slice.Namespace + "/" + slice.Labels[discoveryv1.LabelServiceName]
			byService[name] = append(byService[name], slice)
		}
		wanted := map[string]lb.Service{}
		for _, s := range services {
			if api.Balanced(s) {
				service := translateService(s, byService[s.Namespace+"/"+s.Name], c.Node, t.Peers, !c.Health.Reachable())
				wanted[serviceFile(service)] = service
			}
		}
		timeout = peerGrace
		if err := errors.Join(r.setTopology(t), r.setServices(wanted)); err != nil {
			r.log.Error("cannot update the datapath; trying again", "error", err)
			timeout = time.Second
		}
		// The host and the node ports are stored first, because units take them for final once Synced.
		host := t.host()
		newHost, newPorts := r.host.Swap(host) != host, r.setNodePorts(c, claimed)
		if first := !r.synced.Swap(true); first || newHost {
			onChange()
		}
		if newPorts {
			onNodePorts()
		}
	}
}

func (r *Syncer) setTopology(t topology) error {
	if reflect.DeepEqual(t, r.topology) {
		return nil
	}
	if err := r.datapath.SetNodes(t.nodes()); err != nil {
		return fmt.Errorf("set the nodes' addresses: %w", err)
	}
	if err := r.nodeDir.Save(topologyFile, t); err != nil {
		return err
	}
	r.topology = t
	return nil
}

// setServices goes on past a Service that fails, so that one cannot hold up the others.
func (r *Syncer) setServices(wanted map[string]lb.Service) error {
	var errs []error
	// Removals come first: a new Service may have the node port of one that is gone.
	for file, s := range r.services {
		if _, ok := wanted[file]; ok {
			continue
		}
		if err := errors.Join(r.datapath.DeleteService(s.Name), r.serviceDir.Remove(file)); err != nil {
			errs = append(errs, fmt.Errorf("remove Service %s: %w", s.Name, err))
			continue
		}
		delete(r.services, file)
	}
	for file, s := range wanted {
		if reflect.DeepEqual(s, r.services[file]) {
			continue
		}
		err := r.datapath.SetService(s)
		if err == nil {
			err = r.serviceDir.Save(file, s)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("set Service %s: %w", s.Name, err))
			// With only its name it can still be removed, and it differs from the wanted Service, so it is retried.
			s = lb.Service{Name: s.Name}
		}
		r.services[file] = s
	}
	return errors.Join(errs...)
}
