package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/doctor/probe"
)

const (
	// apiCallers limits the steps under way that make the API server work.
	apiCallers     = 16
	cleanupTimeout = 30 * time.Second
)

// Options configure a run.
type Options struct {
	// Namespace is where the run's objects go, and SystemNamespace where Zaroz is installed.
	Namespace, SystemNamespace string
	// Nodes has names and Selector a label selector. Each narrows the nodes down, unless it is empty.
	Nodes    []string
	Selector string
	// Timeout bounds the run, and Patience the wait for one path to work.
	Timeout, Patience time.Duration
	// Progress is told of each step.
	Progress func(string)
}

// fault is a failure of anything but a flow. It has no node if it is the whole cluster's.
type fault struct {
	cause        Cause
	node, detail string
}

func (f *fault) Error() string { return f.detail }

type run struct {
	Options
	client   client.Client
	config   *rest.Config
	agent    *corev1.PodSpec
	job      *batchv1.Job
	services services
	nodes    ring
	trials   []*trial
	report   Report
}

// Run checks the cluster. An error says that the run did not finish or could not clean up, and may come with a report.
func Run(ctx context.Context, c client.Client, config *rest.Config, o Options) (Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("the check did not finish in %s: raise --timeout, or pick fewer nodes", o.Timeout))
	defer cancel()
	var agents appsv1.DaemonSet
	if err := c.Get(ctx, client.ObjectKey{Namespace: o.SystemNamespace, Name: api.AgentName}, &agents); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no DaemonSet %s in %q: install Zaroz, or pass --system-namespace", api.AgentName, o.SystemNamespace)
	} else if err != nil {
		return nil, fmt.Errorf("read the agents' DaemonSet: %w", err)
	}
	r := &run{Options: o, client: c, config: config, agent: &agents.Spec.Template.Spec}
	r.report = checkInstall(ctx, c, o.SystemNamespace)
	names, err := r.findNodes(ctx)
	if err != nil || len(names) == 0 {
		return r.report.finish(o), err
	}

	r.Progress("Starting two pods on each node, in the namespace " + o.Namespace)
	r.job = ownerJob(o.Namespace, r.agent, o.Timeout+5*time.Second)
	// A request that is cancelled may still create the Job, and its name would be lost.
	if err = r.create(context.WithoutCancel(ctx), r.job, ""); err == nil {
		err = r.start(ctx, names)
	}
	if err == nil && len(r.nodes) > 0 {
		err = r.sendFlows(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if r.fail(err) {
		err = nil
	}
	r.report.addTrials(r.trials, r.underPolicy(ctx))
	return r.report.finish(o), errors.Join(err, r.cleanUp(context.WithoutCancel(ctx)))
}

// underPolicy reports whether a NetworkPolicy selects the units. If the policies cannot be listed, it assumes none.
func (r *run) underPolicy(ctx context.Context) bool {
	var policies networkingv1.NetworkPolicyList
	return len(r.nodes) > 0 && r.client.List(ctx, &policies, client.InNamespace(r.Namespace)) == nil &&
		slices.ContainsFunc(policies.Items, func(p networkingv1.NetworkPolicy) bool {
			selector, err := metav1.LabelSelectorAsSelector(&p.Spec.PodSelector)
			return err == nil && selector.Matches(labels.Set(r.nodes[0].unit.Labels))
		})
}

// fail puts an error into the report if it is a fault, and says whether it was.
func (r *run) fail(err error) bool {
	f, ok := errors.AsType[*fault](err)
	if ok {
		c := Check{Name: setup, Result: Fail, Cause: f.cause, Detail: f.detail}
		if f.node != "" {
			c.Nodes = []string{f.node}
		}
		r.report.add(c)
	}
	return ok
}

func (r *run) sendFlows(ctx context.Context) error {
	r.Progress("Sending flows over each path")
	if err := r.fill(ctx, func(string) bool { return false }); err != nil {
		return err
	}
	for _, n := range r.nodes {
		r.report.add(Check{Name: setup, Result: OK, Nodes: []string{n.name}})
	}
	paths := planPaths(r.nodes, r.services)
	if err := r.try(ctx, paths); err != nil {
		return err
	}

	r.Progress("Filling the units")
	// Every second node relays to the others, and then they change places.
	for half := range min(2, len(r.nodes)) {
		full := map[string]bool{}
		for i, n := range r.nodes {
			full[n.name] = i%2 == half
		}
		isFull := func(node string) bool { return full[node] }
		if err := r.fill(ctx, isFull); err != nil {
			return err
		}
		if err := r.try(ctx, planRelays(paths, isFull)); err != nil {
			return err
		}
	}

	refused, kept := planFullPool(r.trials)
	if err := r.fill(ctx, func(string) bool { return true }); err != nil {
		return err
	}
	if err := r.try(ctx, refused); err != nil {
		return err
	}
	// The old flows come last, when every node is known to have acted on the signals.
	return r.try(ctx, kept)
}

// fill has each unit say whether it is full, and waits until the EndpointSlices agree.
func (r *run) fill(ctx context.Context, full func(node string) bool) error {
	if err := cmp.Or(each(r.nodes, apiCallers, func(n *node) error {
		_, err := n.unit.call(ctx, probe.Request{Accepting: new(!full(n.name))})
		return err
	})...); err != nil {
		return err
	}
	var behind error
	err := r.poll(ctx, 2*r.Patience, func() (bool, error) {
		var list discoveryv1.EndpointSliceList
		if err := r.client.List(ctx, &list, client.InNamespace(r.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: r.services.zaroz.Name}); err != nil {
			return false, fmt.Errorf("list the EndpointSlices: %w", err)
		}
		agrees := map[string]bool{}
		for _, slice := range list.Items {
			for _, e := range slice.Endpoints {
				node := ptr.Deref(e.NodeName, "")
				agrees[node] = ptr.Deref(e.Conditions.Ready, true) != full(node)
			}
		}
		behind = nil
		if i := slices.IndexFunc(r.nodes, func(n *node) bool { return !agrees[n.name] }); i >= 0 {
			behind = &fault{NoController, r.nodes[i].name, "the EndpointSlices do not show the state of " + r.nodes[i].unit.Name}
		}
		return behind == nil, nil
	})
	return cmp.Or(err, behind)
}

// try makes trials, all at once, and records them.
func (r *run) try(ctx context.Context, trials []*trial) error {
	byPod := map[*pod][]*trial{}
	for _, t := range trials {
		if t.skipped == "" {
			byPod[t.from] = append(byPod[t.from], t)
		}
	}
	err := cmp.Or(each(slices.Collect(maps.Keys(byPod)), -1, func(p *pod) error {
		request := probe.Request{Patience: r.Patience}
		for _, t := range byPod[p] {
			request.Probes = append(request.Probes, t.Probe)
		}
		response, err := p.call(ctx, request)
		for i := 0; err == nil && i < len(response.Results); i++ {
			byPod[p][i].Result = response.Results[i]
		}
		return err
	})...)
	if err == nil {
		r.trials = append(r.trials, trials...)
	}
	return err
}

// cleanUp deletes the Job, which goes after all that it owns.
func (r *run) cleanUp(ctx context.Context) error {
	if r.job.UID == "" {
		return nil
	}
	r.Progress("Cleaning up")
	if err := r.client.Delete(ctx, r.job, client.PropagationPolicy(metav1.DeletePropagationForeground)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the Job %s, which Kubernetes will do after --timeout: %w", r.job.Name, err)
	}
	gone := false
	err := r.poll(ctx, cleanupTimeout, func() (bool, error) {
		gone = apierrors.IsNotFound(r.client.Get(ctx, client.ObjectKeyFromObject(r.job), &batchv1.Job{}))
		return gone, nil
	})
	if !gone {
		r.Progress("Kubernetes is still deleting the Job " + r.job.Name + " and its pods")
	}
	return err
}

// each calls f for all items, at most limit at once unless that is negative, and returns their errors in order.
func each[T any](items []T, limit int, f func(T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = f(item)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return errs
}
