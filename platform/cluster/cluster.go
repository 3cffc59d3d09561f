package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/apihealth"
	"zaroz.dev/zaroz/platform/view"
)

// Cluster holds a Store for each kind that the controller watches.
type Cluster struct {
	// Namespace is where Zaroz is installed.
	Namespace string
	// Config and Client go to the API server directly.
	Config *rest.Config
	Client client.Client
	Events record.EventRecorder
	Health *apihealth.Tracker
	// Clock gives the time for every decision.
	Clock clock.Clock

	Workloads   *Store[*api.Workload]
	Units       *Store[*api.Unit]
	Allocations *Store[*api.Allocation]
	Nodes       *Store[*corev1.Node]
	// Pods, Services and Budgets hold only objects with api.WorkloadLabel, and Slices only those that Zaroz writes.
	Pods     *Store[*corev1.Pod]
	Services *Store[*corev1.Service]
	Slices   *Store[*discoveryv1.EndpointSlice]
	Budgets  *Store[*policyv1.PodDisruptionBudget]
	// Agents holds the agents' pods.
	Agents *Store[*corev1.Pod]
	// DaemonSets holds the agents' DaemonSet, which says where an agent should run.
	DaemonSets *Store[*appsv1.DaemonSet]
	// NodeWarnings holds the Events of type Warning about Nodes.
	NodeWarnings *Store[*corev1.Event]
	// Namespaces is watched for the UIDs, which the owner references of pods need.
	Namespaces *Store[*corev1.Namespace]
	// View joins the objects of the stores.
	View *view.Viewer

	leases  coordinationclient.LeasesGetter
	leading atomic.Bool
}

// New makes no request, so that the controller can start in an outage. ctx bounds the sending of Events.
func New(ctx context.Context, config *rest.Config, namespace string, clk clock.Clock) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = api.ControllerName
	config.QPS = -1 // The API server's priority and fairness does the limiting.
	// A dial whose packets are dropped must start again soon, or it waits through the kernel's ever longer retries.
	config.Dial = (&net.Dialer{Timeout: 3 * time.Second}).DialContext
	config.Wrap(api.LimitNesting)
	withTimeout := rest.CopyConfig(config)
	withTimeout.Timeout = 4 * time.Second

	scheme, mapper, schemeErr := kinds()
	direct, clientErr := client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
	core, coreErr := coreclient.NewForConfig(withTimeout)
	leases, leasesErr := coordinationclient.NewForConfig(withTimeout)
	ours, labelErr := labels.Parse(api.WorkloadLabel)
	if err := errors.Join(schemeErr, clientErr, coreErr, leasesErr, labelErr); err != nil {
		return nil, fmt.Errorf("set up the Kubernetes clients: %w", err)
	}
	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: core.Events("")})

	c := &Cluster{
		Namespace: namespace, Config: config, Client: direct, Clock: clk, leases: leases, Health: apihealth.New(slog.Default()),
		Events:      events.NewRecorder(scheme, corev1.EventSource{Component: api.ControllerName}),
		Workloads:   newStore(direct, &api.Workload{}, &api.WorkloadList{}),
		Units:       newStore(direct, &api.Unit{}, &api.UnitList{}),
		Allocations: newStore(direct, &api.Allocation{}, &api.AllocationList{}),
		Nodes:       newStore(direct, &corev1.Node{}, &corev1.NodeList{}),
		Pods:        newStore(direct, &corev1.Pod{}, &corev1.PodList{}),
		Services:    newStore(direct, &corev1.Service{}, &corev1.ServiceList{}),
		Slices:      newStore(direct, &discoveryv1.EndpointSlice{}, &discoveryv1.EndpointSliceList{}),
		Budgets:     newStore(direct, &policyv1.PodDisruptionBudget{}, &policyv1.PodDisruptionBudgetList{}),
		Agents:      newStore(direct, &corev1.Pod{}, &corev1.PodList{}),
		Namespaces:  newStore(direct, &corev1.Namespace{}, &corev1.NamespaceList{}),
	}
	c.Units.trim, c.Units.indexKeys = (*api.Unit).DropUserData, unitIndexKeys
	c.Allocations.trim, c.Allocations.indexKeys = trimAllocation, allocationIndexKeys
	c.Nodes.trim, c.Nodes.indexKeys = trimNode, nodeIndexKeys
	c.Pods.selector, c.Pods.trim, c.Pods.indexKeys = ours, trimPod, labelIndexKeys
	c.Services.selector, c.Services.indexKeys = ours, labelIndexKeys
	c.Slices.selector, c.Slices.indexKeys = labels.Set{discoveryv1.LabelManagedBy: api.SliceManager}.AsSelector(), labelIndexKeys
	c.Budgets.selector = ours
	c.Agents.namespace, c.Agents.selector = namespace, labels.Set{api.PartLabel: api.AgentName}.AsSelector()
	c.Agents.trim, c.Agents.indexKeys = trimPod, agentIndexKeys
	c.DaemonSets = newStore(direct, &appsv1.DaemonSet{}, &appsv1.DaemonSetList{})
	c.DaemonSets.namespace, c.DaemonSets.fields = namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, api.AgentName)
	c.NodeWarnings = newStore(direct, &corev1.Event{}, &corev1.EventList{})
	c.NodeWarnings.namespace = metav1.NamespaceDefault // where the Events of Nodes go
	c.NodeWarnings.fields = fields.Set{"involvedObject.kind": "Node", "type": corev1.EventTypeWarning}.AsSelector()
	c.NodeWarnings.trim = func(e *corev1.Event) { e.Message = "" }
	c.NodeWarnings.indexKeys = func(e *corev1.Event) []IndexKey { return []IndexKey{{ByNode, NodeKey(e.InvolvedObject.Name)}} }
	c.View = c.newViewer()
	return c, nil
}

type anyStore interface {
	run(context.Context)
	listed() <-chan struct{}
}

func (c *Cluster) stores() []anyStore {
	return []anyStore{c.Workloads, c.Units, c.Allocations, c.Nodes, c.Pods, c.Services, c.Slices, c.Budgets, c.Agents, c.Namespaces, c.DaemonSets, c.NodeWarnings}
}

// Watch starts the watches that keep the stores current until ctx ends.
func (c *Cluster) Watch(ctx context.Context) {
	for _, s := range c.stores() {
		go s.run(ctx)
	}
}

// Synced waits until every store has had a complete list. Nothing may be decided before that.
func (c *Cluster) Synced(ctx context.Context) error {
	for _, s := range c.stores() {
		select {
		case <-s.listed():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Warn records a warning Event.
func (c *Cluster) Warn(obj runtime.Object, reason, message string) {
	c.Events.Event(obj, corev1.EventTypeWarning, reason, message)
}

// CRDKind is the kind of a CRD. The client can read only its metadata.
var CRDKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// Karpenter's kinds, which the client can read as unstructured objects.
var (
	NodePoolKind  = schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePool"}
	NodeClaimKind = NodePoolKind.GroupVersion().WithKind("NodeClaim")
)

// kinds returns the kinds that the client knows. Discovery would find the same, but it needs the API server.
func kinds() (*runtime.Scheme, meta.RESTMapper, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(api.AddToScheme, appsv1.AddToScheme, corev1.AddToScheme, discoveryv1.AddToScheme, policyv1.AddToScheme)
	err := builder.AddToScheme(scheme)

	mapper := meta.NewDefaultRESTMapper(nil)
	for kind := range scheme.AllKnownTypes() {
		mapper.Add(kind, meta.RESTScopeNamespace)
	}
	for _, kind := range []string{"Node", "Namespace", "PersistentVolume"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}
	for _, kind := range []schema.GroupVersionKind{CRDKind, NodePoolKind, NodeClaimKind} {
		mapper.Add(kind, meta.RESTScopeRoot)
	}
	return scheme, mapper, err
}
