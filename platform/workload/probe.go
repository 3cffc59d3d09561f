package workload

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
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
// an Event does, which the kubelet records before it sends SIGTERM.
//
// The API server has no index of Events, so a list for each pod that ends would read all of a namespace's. They are
// watched instead, and listed only until the watch has begun.
type probeKills struct {
	*cluster.Cluster
	recent   *cache.Expiring // the probe's kind, by killed
	watching atomic.Bool
}

type killed struct {
	pod       types.UID
	container string
}

// probeKill matches the Event's message, as in the kubelet's computePodActions.
var probeKill = regexp.MustCompile(`^Container (\S+) failed (liveness|startup) probe`)

const killingReason = "Killing"

// of describes the probe for which one of the pod's containers has exited, or returns "".
func (k *probeKills) of(ctx context.Context, pod *corev1.Pod) string {
	exited := slices.DeleteFunc(slices.Clone(pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return s.State.Terminated == nil || s.Name != pod.Annotations[api.ContainerAnnotation]
	})
	if len(exited) == 0 || pod.DeletionTimestamp != nil {
		return ""
	}
	if !k.watching.Load() {
		var events corev1.EventList
		ofPod := client.MatchingFields{"reason": killingReason, "involvedObject.uid": string(pod.UID)}
		// The end of a unit must not wait for its explanation.
		if err := k.Client.List(ctx, &events, client.InNamespace(pod.Namespace), ofPod); err != nil {
			slog.Warn("cannot tell whether a probe has ended a unit", "pod", cluster.KeyOf(pod).String(), "error", err)
		}
		for i := range events.Items {
			_ = k.Add(&events.Items[i])
		}
	}
	if probe, ok := k.recent.Get(killed{pod.UID, exited[0].Name}); ok {
		return "container " + exited[0].Name + " failed its " + probe.(string) + " probe"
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
	event := obj.(*corev1.Event)
	if match := probeKill.FindStringSubmatch(event.Message); match != nil {
		k.recent.Set(killed{event.InvolvedObject.UID, match[1]}, match[2], time.Hour)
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
