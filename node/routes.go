package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

const topologyFile = "topology"

// routes keeps the Services and the nodes' addresses in the datapath and in the checkpoint.
type routes struct {
	agent        *agent
	serviceShelf shelf[lb.Service]
	nodeShelf    shelf[topology]
	changed      bell

	// services and topology are what is in force. Only run touches them.
	services map[string]lb.Service
	topology topology

	host atomic.Value // string
	// complete is set once the cluster's whole state has been in force.
	complete atomic.Bool
}

// serviceFile is unique, since neither a namespace nor a Service has an underscore in its name.
func serviceFile(s lb.Service) string { return strings.ReplaceAll(s.Name, "/", "_") }

// restoreRoutes puts the checkpoint's routes into the datapath.
func restoreRoutes(a *agent) (*routes, error) {
	r := &routes{
		agent:        a,
		serviceShelf: shelf[lb.Service](filepath.Join(a.stateDir(), "services")),
		nodeShelf:    shelf[topology](filepath.Join(a.stateDir(), "nodes")),
		changed:      newBell(),
	}
	saved, err := r.nodeShelf.load(func(topology) string { return topologyFile }, a.Log)
	if err != nil {
		return nil, err
	}
	if t, ok := saved[topologyFile]; ok {
		r.topology = t
		if err := a.datapath.SetNodes(t.nodes()); err != nil {
			return nil, fmt.Errorf("restore the nodes' addresses: %w", err)
		}
	}
	r.host.Store(r.topology.host())
	if r.services, err = r.serviceShelf.load(serviceFile, a.Log); err != nil {
		return nil, err
	}
	for _, s := range r.services {
		if err := a.datapath.SetService(s); err != nil {
			return nil, fmt.Errorf("restore Service %s: %w", s.Name, err)
		}
	}
	return r, nil
}

// publicHost is the node's address in public endpoints, or "" while it is unknown.
func (r *routes) publicHost() string { return r.host.Load().(string) }

func (r *routes) run(ctx context.Context) {
	a, c, changed := r.agent, r.agent.cluster, r.changed
	services := &feed[*corev1.Service, *corev1.Service]{keep: whole[*corev1.Service], changed: changed}
	endpoints := &feed[*discoveryv1.EndpointSlice, *discoveryv1.EndpointSlice]{keep: whole[*discoveryv1.EndpointSlice], changed: changed}
	agents := &feed[*discoveryv1.EndpointSlice, *discoveryv1.EndpointSlice]{keep: endpoints.keep, changed: changed}
	self := &feed[*corev1.Node, nodeAddrs]{keep: readNode, changed: changed}

	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		services.run(ctx, c, source{client: c.core.RESTClient(), resource: "services", labels: api.WorkloadLabel})
	})
	wg.Go(func() {
		endpoints.run(ctx, c, source{client: c.discovery, resource: "endpointslices", labels: discoveryv1.LabelManagedBy + "=" + api.SliceManager})
	})
	wg.Go(func() {
		agents.run(ctx, c, source{client: c.discovery, resource: "endpointslices", namespace: a.Namespace, labels: discoveryv1.LabelServiceName + "=" + api.AgentName})
	})
	wg.Go(func() {
		self.run(ctx, c, source{client: c.core.RESTClient(), resource: "nodes", fields: "metadata.name=" + a.Node})
	})

	var retry time.Duration
	for changed.wait(ctx, retry) {
		services, endpoints, agents, self := services.snapshot(), endpoints.snapshot(), agents.snapshot(), self.snapshot()
		if services == nil || endpoints == nil || agents == nil || self == nil {
			continue
		}
		t := topology{Self: r.topology.Self, Peers: r.topology.Peers.next(agents, a.Node, time.Now())}
		for _, addrs := range self {
			t.Self = addrs
		}
		byService := map[string][]*discoveryv1.EndpointSlice{}
		for _, slice := range endpoints {
			name := slice.Namespace + "/" + slice.Labels[discoveryv1.LabelServiceName]
			byService[name] = append(byService[name], slice)
		}
		wanted := map[string]lb.Service{}
		for _, s := range services {
			if api.Balanced(s) {
				service := translateService(s, byService[s.Namespace+"/"+s.Name], a.Node, t.Peers, !c.reach.ok())
				wanted[serviceFile(service)] = service
			}
		}
		retry = peerGrace
		if err := errors.Join(r.setTopology(t), r.setServices(wanted)); err != nil {
			a.Log.Error("cannot update the datapath; trying again", "error", err)
			retry = retryInterval
		}
		if !r.complete.Swap(true) {
			a.units.changed.ring()
		}
	}
}

func (r *routes) setTopology(t topology) error {
	if reflect.DeepEqual(t, r.topology) {
		return nil
	}
	if err := r.agent.datapath.SetNodes(t.nodes()); err != nil {
		return fmt.Errorf("set the nodes' addresses: %w", err)
	}
	if err := r.nodeShelf.save(topologyFile, t); err != nil {
		return err
	}
	r.topology = t
	if r.host.Swap(t.host()) != t.host() {
		for _, u := range r.agent.units.all() {
			u.update(func(*record) {})
		}
	}
	return nil
}

// setServices goes on past a Service that fails, so that one cannot hold up the others.
func (r *routes) setServices(wanted map[string]lb.Service) error {
	var errs []error
	// Removals come first: a new Service may have the node port of one that is gone.
	for file, s := range r.services {
		if _, ok := wanted[file]; ok {
			continue
		}
		if err := errors.Join(r.agent.datapath.DeleteService(s.Name), r.serviceShelf.remove(file)); err != nil {
			errs = append(errs, fmt.Errorf("remove Service %s: %w", s.Name, err))
			continue
		}
		delete(r.services, file)
	}
	for file, s := range wanted {
		if reflect.DeepEqual(s, r.services[file]) {
			continue
		}
		err := r.agent.datapath.SetService(s)
		if err == nil {
			err = r.serviceShelf.save(file, s)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("set Service %s: %w", s.Name, err))
			s = lb.Service{Name: s.Name} // known, so that it can be removed, and unequal, so that it is tried again
		}
		r.services[file] = s
	}
	return errors.Join(errs...)
}
