package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/paging"
)

// facts are what the API server tells of a cluster. A kind that it lacks, or that may not be read, is empty.
type facts struct {
	version string
	system  string // Zaroz's namespace
	nodes   []*corev1.Node
	// agent is the template of the agents' pods, or nil if Zaroz is not installed.
	agent  *corev1.PodSpec
	agents []*corev1.Pod
	// partial is set if the DaemonSet or its pods may not be read, so that a missing agent proves nothing.
	partial    bool
	workloads  []*api.Workload
	services   []*corev1.Service
	namespaces []*corev1.Namespace
	classes    []*nodev1.RuntimeClass
	daemonSets []*appsv1.DaemonSet
	// handlers are the Deployments of AWS's termination handler. It may also be among daemonSets.
	handlers []*appsv1.Deployment
	// These have the ConfigMaps of Cilium and of kube-proxy, if there are any.
	cilium, kubeProxy []*corev1.ConfigMap
	// These are Karpenter's and MetalLB's.
	nodePools, l2Advertisements []*unstructured.Unstructured
}

// reader lists objects, and keeps the first error.
type reader struct {
	client  client.Reader
	refused map[string]bool
	err     error
}

func read[T client.Object](ctx context.Context, r *reader, what string, empty client.ObjectList, options ...client.ListOption) []T {
	if r.err != nil {
		return nil
	}
	objects, err := listAll[T](ctx, r.client, empty, options...)
	if apierrors.IsForbidden(err) {
		r.refused[what] = true
	} else if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
		r.err = fmt.Errorf("list %s: %w", what, err)
	}
	return objects
}

func listAll[T client.Object](ctx context.Context, c client.Reader, empty client.ObjectList, options ...client.ListOption) (objects []T, err error) {
	list, err := paging.List(ctx, c, empty, trim, options...)
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		objects = append(objects, item.(T))
	}
	return objects, nil
}

func trim(object client.Object) {
	object.SetManagedFields(nil)
	if node, ok := object.(*corev1.Node); ok {
		node.Status.Images = nil
	}
}

func listOf(apiVersion, kind string) *unstructured.UnstructuredList {
	return &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
}

// Inspect checks a cluster's settings against what Zaroz needs. It only reads, and works before Zaroz is installed.
func Inspect(ctx context.Context, c client.Reader, config *rest.Config, systemNamespace string) (Report, error) {
	versions, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	version, err := versions.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("ask the API server for its version: %w", err)
	}
	r := &reader{client: c, refused: map[string]bool{}}
	configMap := func(name string) []*corev1.ConfigMap {
		return read[*corev1.ConfigMap](ctx, r, "the ConfigMaps of kube-system", &corev1.ConfigMapList{},
			client.InNamespace(metav1.NamespaceSystem), client.MatchingFields{metav1.ObjectNameField: name})
	}
	f := &facts{
		version:          version.GitVersion,
		system:           systemNamespace,
		nodes:            read[*corev1.Node](ctx, r, "nodes", &corev1.NodeList{}),
		agents:           read[*corev1.Pod](ctx, r, "the agents' pods", &corev1.PodList{}, client.InNamespace(systemNamespace), client.MatchingLabels{api.PartLabel: api.AgentName}),
		workloads:        read[*api.Workload](ctx, r, "Workloads", &api.WorkloadList{}),
		services:         read[*corev1.Service](ctx, r, "Services", &corev1.ServiceList{}, client.HasLabels{api.WorkloadLabel}),
		namespaces:       read[*corev1.Namespace](ctx, r, "namespaces", &corev1.NamespaceList{}),
		classes:          read[*nodev1.RuntimeClass](ctx, r, "RuntimeClasses", &nodev1.RuntimeClassList{}),
		daemonSets:       read[*appsv1.DaemonSet](ctx, r, "DaemonSets", &appsv1.DaemonSetList{}),
		handlers:         read[*appsv1.Deployment](ctx, r, "Deployments", &appsv1.DeploymentList{}, client.MatchingLabels{api.PartLabel: terminationHandler}),
		cilium:           configMap("cilium-config"),
		kubeProxy:        append(configMap("kube-proxy"), configMap("kube-proxy-config")...), // kubeadm's and EKS'
		nodePools:        read[*unstructured.Unstructured](ctx, r, "NodePools", listOf("karpenter.sh/v1", "NodePool")),
		l2Advertisements: read[*unstructured.Unstructured](ctx, r, "L2Advertisements", listOf("metallb.io/v1beta1", "L2Advertisement")),
	}
	if r.err != nil {
		return nil, r.err
	}
	f.partial = r.refused["DaemonSets"] || r.refused["the agents' pods"]
	for _, set := range f.daemonSets {
		if set.Namespace == systemNamespace && set.Name == api.AgentName {
			f.agent = &set.Spec.Template.Spec
		}
	}
	report := f.check()
	if f.agent != nil {
		report = append(report, checkInstall(ctx, c, systemNamespace)...)
	}
	for _, what := range slices.Sorted(maps.Keys(r.refused)) {
		report.add(Check{Name: "access", Result: Warn, Detail: "not checked: you may not list " + what})
	}
	return report.finish(Options{SystemNamespace: systemNamespace}), nil
}
