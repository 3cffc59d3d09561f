package allocation

import (
	"context"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// noteMatch is called for a running match.
func (a *Allocator) noteMatch(al *api.Allocation) {
	a.picker.noteSuccess(al)
	a.Ends.start(cluster.WorkloadOfAllocation(al))
}

// end records how a match ended, which also has its node release the unit. The Allocation is to be deleted next.
func (a *Allocator) end(ctx context.Context, al *api.Allocation, end api.End) (*api.Allocation, error) {
	al, err := a.Allocations.PatchStatus(ctx, al, func(al *api.Allocation) {
		al.Status.Phase, al.Status.End, al.Status.Message = api.MatchEnded, &end, end.String()
		meta.SetStatusCondition(&al.Status.Conditions, metav1.Condition{
			Type: string(api.Allocated), Status: metav1.ConditionFalse, Reason: "Ended", LastTransitionTime: metav1.NewTime(a.Clock.Now()),
		})
	})
	if err == nil {
		a.announce(al, end)
	}
	return al, err
}

// announceDeletion announces the end of a match whose Allocation somebody has deleted, unless it went with its CRD.
func (a *Allocator) announceDeletion(al *api.Allocation) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if lost, err := a.lostWithCRD(ctx, al.CreationTimestamp.Time); !lost && !errors.Is(err, ErrNoCRD) {
		a.announce(al, api.End{Reason: api.EndReleased})
	}
}

func (a *Allocator) announce(al *api.Allocation, end api.End) {
	a.Ends.count(cluster.WorkloadOfAllocation(al), end.Reason)
	slog.Info("match ended", "allocation", al.ID(), "unit", al.Namespace+"/"+al.Status.Unit, "end", end.String())
	kind := corev1.EventTypeNormal
	if end.Reason == api.EndFailed || end.Reason == api.EndLost || end.Reason == api.EndNoShow {
		kind = corev1.EventTypeWarning
	}
	a.Events.Event(al, kind, api.EndedEvent, api.EndMessageStart(al.ID())+al.Status.Unit+api.EndMessageEnded+end.String())
}
