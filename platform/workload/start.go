package workload

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// start creates a unit's pod. It puts a refusal, such as that of Pod Security or a quota, into the Unit's status, where
// the Workload's status finds it.
func (r units) start(ctx context.Context, u *api.Unit, w *api.Workload) (time.Duration, error) {
	refusal := r.createPod(ctx, u, w)
	if refusal == nil {
		r.retries.reset(cluster.WorkloadOf(u))
	}
	if refusal == nil || apierrors.IsConflict(refusal) {
		return 0, refusal
	}
	if refusal.Error() != u.Status.Message {
		r.Warn(u, "FailedCreate", refusal.Error())
	}
	_, err := r.setStatus(ctx, u, api.UnitStatus{Phase: api.PhaseStarting, Message: refusal.Error()})
	return time.Second, err
}

func (r units) createPod(ctx context.Context, u *api.Unit, w *api.Workload) error {
	if w == nil || w.DeletionTimestamp != nil {
		return fmt.Errorf("there is no Workload %s to take the template from", u.Spec.Workload)
	}
	if u.Spec.Origin == api.OriginPool {
		w = plan.AtRevision(w, u.Spec.Revision)
	}
	if err := w.Spec.Check(); err != nil {
		return fmt.Errorf("read the Workload: %w", err)
	}
	if _, err := ensureBudget(ctx, r.Cluster, cluster.KeyOf(w)); err != nil {
		return err
	}
	namespace, err := r.Namespaces.GetOrFetch(ctx, cluster.Key{Name: u.Namespace})
	if err != nil {
		return err
	}
	if u.Spec.Origin == api.OriginRequest {
		err = r.ensureClaims(ctx, w, u)
	} else {
		// The template may have changed since the Unit was made, and selectors go by the Unit's labels.
		_, err = r.Units.Patch(ctx, u, func(u *api.Unit) { u.Labels, u.Spec.Revision = poolLabels(w), plan.Revision(w) })
	}
	if err != nil {
		return err
	}
	pod := podFor(w, u, api.AllowsUnits(namespace))
	addNamespaceOwner(pod, namespace)
	r.avoidNodes(ctx, pod)
	if pod, err = r.Pods.Create(ctx, pod); err == nil && u.Spec.Origin == api.OriginPool {
		// Tracking who wrote each field is half of the cost of every later write, and a create cannot turn it off. The
		// patch has no resource version, since the scheduler may be first. If it fails, those writes only cost more.
		untrack := fmt.Appendf(nil, `{"metadata": {"uid": %q, "managedFields": [{}]}}`, pod.UID)
		_ = r.Client.Patch(ctx, pod.DeepCopy(), client.RawPatch(types.MergePatchType, untrack))
	}
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "hostPath") && !api.AllowsUnits(namespace) {
		return fmt.Errorf("%w; to give units the CSI volume instead, %s, and run: %s", err, api.InstallCSI, api.AllowUnits(u.Namespace))
	}
	return explainNameClash(err, "pod", u.Name)
}

// maxRetryPause is the longest pause between two tries at a create that was refused.
const maxRetryPause = 10 * time.Second

// retries paces creates that the API server refused. All of a Workload's Units, and all of its pods, meet the
// same quota or policy. So they are tried one at a time, until one gets through or the Workload is edited.
type retries struct {
	mu    sync.Mutex
	turns *cache.Expiring // the last turn, by Workload
}

type turn struct {
	generation int64
	next       time.Time
	pause      time.Duration
}

// takeTurn returns zero if the caller may try now, and otherwise the time until the next turn. w may be nil.
func (r *retries) takeTurn(workload cluster.Key, w *api.Workload, now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, _ := r.turns.Get(workload)
	last, _ := value.(turn)
	var generation int64
	if w != nil {
		generation = w.Generation
	}
	if last.generation != generation {
		last = turn{}
	} else if now.Before(last.next) {
		return last.next.Sub(now)
	}
	pause := min(max(2*last.pause, time.Second), maxRetryPause)
	r.turns.Set(workload, turn{generation, now.Add(pause), pause}, pause+maxRetryPause)
	return 0
}

// reset lets the next try go at once.
func (r *retries) reset(workload cluster.Key) { r.turns.Delete(workload) }
