package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/paging"
	"zaroz.dev/zaroz/internal/suggest"
)

// Facts are a namespace's objects, and those outside it that decide whether its units get players.
type Facts struct {
	Namespace corev1.Namespace

	Workloads    api.WorkloadList
	Units        api.UnitList
	Allocations  api.AllocationList
	Pods         corev1.PodList
	Services     corev1.ServiceList
	Ingresses    networkingv1.IngressList
	Deployments  appsv1.DeploymentList
	StatefulSets appsv1.StatefulSetList
	Jobs         batchv1.JobList
	Warnings     corev1.EventList
	// Ends are the Events of matches that have ended, newest first. They are read only if the question may be about one.
	Ends corev1.EventList
	Now  time.Time

	Nodes corev1.NodeList
	// SystemNamespace is where Zaroz is installed, and SystemPods are its pods.
	SystemNamespace string
	SystemPods      corev1.PodList

	// Unread names what the user may not read. Explain draws no conclusion from the absence of those objects.
	Unread []string

	withUnits []string // workloadsWithUnits, as of the last call of Explain
}

// The entries of Facts.Unread that a diagnosis depends on.
const (
	unreadNodes  = "nodes"
	unreadSystem = "the agents' pods"
)

// Gather reads the facts that Explain needs for a question. It needs the right to list the namespace's pods,
// Services and Zaroz objects, and does without the rest.
func Gather(ctx context.Context, c client.Reader, namespace, systemNamespace, question string) (*Facts, error) {
	f := &Facts{SystemNamespace: systemNamespace, Now: time.Now()}
	unit := f.readUnit(ctx, c, namespace, question)
	var group errgroup.Group
	var mu sync.Mutex
	optional := func(what string, read func() error) {
		group.Go(func() error {
			err := read()
			if !apierrors.IsForbidden(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			f.Unread = append(f.Unread, what)
			return nil
		})
	}
	list := func(into client.ObjectList, options ...client.ListOption) func() error {
		return func() error { return listInPages(ctx, c, into, options...) }
	}
	here := client.InNamespace(namespace)
	group.Go(list(&f.Workloads, here))
	group.Go(list(&f.Services, here))
	system, warnings := client.InNamespace(systemNamespace), client.MatchingFields{"type": corev1.EventTypeWarning}
	var agents corev1.PodList
	if unit == nil {
		for _, into := range []client.ObjectList{&f.Units, &f.Allocations, &f.Pods} {
			group.Go(list(into, here))
		}
		optional(unreadNodes, list(&f.Nodes))
		optional(unreadSystem, list(&f.SystemPods, system))
	} else {
		warnings["involvedObject.name"] = unit.name
		optional(unreadSystem, list(&f.SystemPods, system, client.MatchingLabels{api.PartLabel: api.ControllerName}))
		if unit.Pod != nil && unit.Pod.Spec.NodeName != "" {
			node := unit.Pod.Spec.NodeName
			optional(unreadNodes, list(&f.Nodes, client.MatchingFields{"metadata.name": node}))
			optional(unreadSystem, list(&agents, system, client.MatchingLabels{api.PartLabel: api.AgentName}, client.MatchingFields{"spec.nodeName": node}))
		}
	}
	optional("the namespace", func() error {
		err := c.Get(ctx, client.ObjectKey{Name: namespace}, &f.Namespace)
		if apierrors.IsNotFound(err) {
			return unknownNamespace(ctx, c, namespace)
		}
		return err
	})
	optional("Ingresses", list(&f.Ingresses, here))
	optional("Deployments", list(&f.Deployments, here))
	optional("StatefulSets", list(&f.StatefulSets, here))
	optional("Jobs", list(&f.Jobs, here))
	optional("Events", list(&f.Warnings, here, warnings))

	switch err := group.Wait(); {
	case meta.IsNoMatchError(err):
		return nil, errors.New("this cluster has no Zaroz: install it with `make deploy IMAGE=...`, or choose another --context")
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w; ask for the role view in that namespace", err)
	case err != nil:
		return nil, fmt.Errorf("read the cluster: %w", err)
	}
	if unit != nil && !strings.Contains(question, "/") && slices.Contains(f.workloadNames(), unit.name) {
		return Gather(ctx, c, namespace, systemNamespace, "")
	}
	f.Namespace.Name = namespace
	f.SystemPods.Items = append(f.SystemPods.Items, agents.Items...)
	f.Unread = distinct(f.Unread)
	if r, err := f.Explain(question); err != nil || r.Kind == KindAllocation && r.Allocations[0].Phase == api.MatchEnded {
		_ = list(&f.Ends, here, client.MatchingFields{"reason": api.EndedEvent})() // Unread already names the Events.
	}
	for _, events := range [][]corev1.Event{f.Warnings.Items, f.Ends.Items} {
		slices.SortStableFunc(events, func(a, b corev1.Event) int {
			return cmp.Or(b.LastTimestamp.Compare(a.LastTimestamp.Time), b.EventTime.Compare(a.EventTime.Time))
		})
	}
	return f, nil
}

func unknownNamespace(ctx context.Context, c client.Reader, name string) error {
	var all corev1.NamespaceList
	names := []string{"default"}
	_ = c.List(ctx, &all) // The list only improves the hint.
	for _, namespace := range all.Items {
		names = append(names, namespace.Name)
	}
	return fmt.Errorf("no namespace %.64q%s", name, suggest.Hint(": did you mean %s?", name, names))
}

func (f *Facts) couldRead(what string) bool { return !slices.Contains(f.Unread, what) }

// filter returns the items that pass.
func filter[T any](items []T, pass func(*T) bool) (passed []*T) {
	for i := range items {
		if pass(&items[i]) {
			passed = append(passed, &items[i])
		}
	}
	return passed
}

// find returns the first item that passes, or nil.
func find[T any](items []T, pass func(*T) bool) *T {
	return cmp.Or(filter(items, pass)...)
}

// readUnit reads the one Unit and pod that a question is about. It returns nil if the question may be about more. It
// also does so after an error, which Gather then meets again when it reads the whole namespace.
func (f *Facts) readUnit(ctx context.Context, c client.Reader, namespace, question string) *member {
	kind, name, err := parseQuestion(question)
	if err != nil || name == "" || kind == KindWorkload || kind == KindAllocation {
		return nil
	}
	var one Facts
	for _, into := range []client.ObjectList{&one.Units, &one.Pods} {
		// A workload of that name comes first.
		if others := into.DeepCopyObject().(client.ObjectList); kind == "" {
			err := c.List(ctx, others, client.InNamespace(namespace), client.MatchingLabels{api.WorkloadLabel: name}, client.Limit(1))
			if err != nil || meta.LenList(others) > 0 {
				return nil
			}
		}
		if listInPages(ctx, c, into, client.InNamespace(namespace), client.MatchingFields{"metadata.name": name}) != nil {
			return nil
		}
	}
	members := one.members()
	if len(members) == 0 {
		return nil
	}
	f.Units, f.Pods = one.Units, one.Pods
	return &members[0]
}

// listInPages fills a list, and drops from each page what no diagnosis reads.
func listInPages(ctx context.Context, c client.Reader, into client.ObjectList, options ...client.ListOption) error {
	all, err := paging.List(ctx, c, into, trim, options...)
	if err != nil {
		return err
	}
	return meta.SetList(into, all.Items)
}

func trim(obj client.Object) {
	obj.SetManagedFields(nil)
	delete(obj.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	delete(obj.GetAnnotations(), api.UserDataAnnotation)
	switch obj := obj.(type) {
	case *api.Allocation:
		obj.DropUserData()
	case *api.Unit:
		obj.DropUserData()
	}
}
