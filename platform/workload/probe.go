package workload

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/cache"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// probeKills knows which containers their kubelet has killed for a failed probe. A pod's status does not show that. Only
// its Events do, which the kubelet records before it sends SIGTERM.
//
// The API server has no index of Events, so a list for each pod that ends would read all of a namespace's. So the Events
// about kills are watched, and a pod's Events are listed only after one of those, or until the watch has begun.
type probeKills struct {
	*cluster.Cluster
	recent   *cache.Expiring // has the UIDs of pods with a kill that no deletion explains
	watching atomic.Bool
}

const killingReason = "Killing"

// of describes the probe for which the unit's container has exited, or returns "".
func (k *probeKills) of(ctx context.Context, pod *corev1.Pod) string {
	container := pod.Annotations[api.ContainerAnnotation]
	exited := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.Name == container && s.State.Terminated != nil
	})
	// An evicted pod has a reason, and so has one that a node's shutdown has ended.
	if !exited || pod.DeletionTimestamp != nil || pod.Status.Reason != "" {
		return ""
	}
	if _, killed := k.recent.Get(pod.UID); !killed && k.watching.Load() {
		return ""
	}
	var events corev1.EventList
	// The end of a unit must not wait for its explanation.
	if err := k.Client.List(ctx, &events, client.InNamespace(pod.Namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID)}); err != nil {
		slog.Warn("cannot tell whether a probe has ended a unit", "pod", cluster.KeyOf(pod).String(), "error", err)
	}
	if probe := fatalProbe(events.Items, container); probe != "" {
		return "container " + container + " failed its " + probe + " probe"
	}
	return ""
}

// fatalProbe returns the kind of the probe that failed before a container was killed, or "". The Event of the kill does
// not name it if the kubelet stops the whole pod, as it does when no other container runs.
func fatalProbe(events []corev1.Event, container string) string {
	said := func(reason, prefix string) bool {
		return slices.ContainsFunc(events, func(e corev1.Event) bool {
			return e.InvolvedObject.FieldPath == "spec.containers{"+container+"}" && e.Reason == reason && strings.HasPrefix(e.Message, prefix)
		})
	}
	switch {
	case !said(killingReason, ""):
		return ""
	// A liveness probe runs only once the startup probe has passed.
	case said("Unhealthy", "Liveness probe"):
		return "liveness"
	case said("Unhealthy", "Startup probe"):
		return "startup"
	}
	return ""
}

// watch returns a trigger that follows the Events for as long as its loop runs. It reconciles nothing by itself.
func (k *probeKills) watch() cluster.Trigger {
	return source.TypedFunc[cluster.Key](func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[cluster.Key]) error {
		core, err := coreclient.NewForConfig(k.Config)
		if err == nil {
			events := toolscache.NewListWatchFromClient(core.RESTClient(), "events", "", fields.OneTermEqualSelector("reason", killingReason))
			go toolscache.NewReflector(events, &corev1.Event{}, k, 0).RunWithContext(ctx)
		}
		return err
	})
}

// Add and the next four methods are a Reflector's store.
func (k *probeKills) Add(obj any) error {
	about := obj.(*corev1.Event).InvolvedObject
	if pod := k.Pods.Get(cluster.Key{Namespace: about.Namespace, Name: about.Name}); pod != nil && pod.DeletionTimestamp == nil {
		k.recent.Set(about.UID, nil, time.Hour)
	}
	return nil
}

func (k *probeKills) Replace(events []any, _ string) error {
	for _, event := range events {
		_ = k.Add(event)
	}
	k.watching.Store(true)
	return nil
}

func (k *probeKills) Update(obj any) error { return k.Add(obj) }
func (k *probeKills) Delete(any) error     { return nil }
func (k *probeKills) Resync() error        { return nil }
