package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// unitChange is the body of a PUT. A unit keeps whatever the body leaves out.
type unitChange struct {
	labels   map[string]string
	userData *api.UserData
}

func parseUnit(body []byte) (unitChange, error) {
	var asked struct {
		Labels   map[string]string `json:"labels"`
		UserData json.RawMessage   `json:"user_data"`
	}
	if err := decode(body, &asked, "labels and user_data"); err != nil {
		return unitChange{}, err
	}
	if faults := metavalidation.ValidateLabels(asked.Labels, field.NewPath("labels")); len(faults) > 0 {
		return unitChange{}, problemf(http.StatusBadRequest, "%v", faults[0])
	}
	for key := range asked.Labels {
		// The workload's label is allowed, and later corrected, so that a caller can send back what it has read.
		if strings.HasPrefix(key, api.GroupVersion.Group+"/") && key != api.WorkloadLabel {
			return unitChange{}, problemf(http.StatusBadRequest, "labels: %s is reserved for Zaroz", key)
		}
	}
	if asked.UserData == nil {
		return unitChange{labels: asked.Labels}, nil
	}
	data, err := parseUserData(asked.UserData)
	return unitChange{asked.Labels, &data}, err
}

func (s *Server) putUnit(ctx context.Context, c *call) (int, any, error) {
	key := c.key("key")
	if len(validation.IsDNS1123Label(key.Name)) > 0 {
		return 0, nil, badKey(key.Name)
	}
	change, err := parseUnit(c.body)
	if err != nil {
		return 0, nil, err
	}
	w, err := s.workload(ctx, c.key("workload"))
	if err != nil {
		return 0, nil, err
	}
	if err := retry.OnError(conflictBackoff, cluster.IsStale, func() error { return s.writeUnit(ctx, c, w, change) }); err != nil {
		return 0, nil, err
	}
	return s.awaitUnit(ctx, c)
}

// writeUnit creates or updates a request unit. It bypasses the store, whose Units have no user data to replace.
func (s *Server) writeUnit(ctx context.Context, c *call, w *api.Workload, change unitChange) error {
	key, old := c.key("key"), &api.Unit{}
	err := s.cluster.Client.Get(ctx, key, old)
	fresh := apierrors.IsNotFound(err)
	switch {
	case fresh:
		old.Namespace, old.Name, old.Spec = key.Namespace, key.Name, api.UnitSpec{Origin: api.OriginRequest, Workload: w.Name}
	case err != nil:
		return fmt.Errorf("get the Unit: %w", err)
	case old.Spec.Origin != api.OriginRequest || old.Spec.Workload != w.Name:
		return problemf(http.StatusConflict, "the key %s belongs to a unit of origin %s in the workload %q", key.Name, old.Spec.Origin, old.Spec.Workload)
	}
	if old.DeletionTimestamp != nil || w.DeletionTimestamp != nil {
		return problemf(http.StatusConflict, "the unit %s or its workload is Terminating: ask again when it is gone", key.Name)
	}

	u := old.DeepCopy()
	if change.labels != nil {
		u.Labels = maps.Clone(change.labels)
	}
	if change.userData != nil {
		u.Spec.UserData = *change.userData
	}
	plan.Adopt(u, w)
	if fresh {
		return s.cluster.Client.Create(ctx, u)
	}
	// Asking for a unit that already runs needs only the right to create it. Changing or starting one needs more.
	if changed, starts := !equality.Semantic.DeepEqual(old, u), plan.RequestStart(u, s.cluster.Clock.Now()); changed || starts {
		if err := s.access.check(ctx, c.address, permission{c.token, c.namespace, verbEdit, "units", key.Name}); err != nil {
			return err
		}
	}
	return s.cluster.Client.Patch(ctx, u, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
}

// awaitUnit waits until the unit is ready, has stopped again, or the time is up.
func (s *Server) awaitUnit(ctx context.Context, c *call) (int, any, error) {
	wake, entry := make(chan struct{}, 1), cluster.IndexKey{Key: c.key("key")}
	defer s.cluster.Units.Notify(entry, wake)()
	defer s.cluster.Pods.Notify(entry, wake)()
	waiting, cancel := context.WithTimeout(c.Context(), c.wait)
	defer cancel()

	u, err := s.unit(ctx, c)
	for err == nil {
		state := s.describeUnit(u)
		switch {
		case state.Ready && state.Phase == api.PhaseRunning && u.Spec.Drain == nil && !s.cluster.View.Unit(u).Leaving():
			return http.StatusOK, state, nil
		case waiting.Err() != nil, u.Spec.Stopped && (state.Phase == api.PhaseStopped || state.Phase == api.PhaseFailed):
			return http.StatusAccepted, state, nil
		}
		select {
		case <-wake:
		case <-waiting.Done():
		case <-ctx.Done():
			return 0, nil, context.Cause(ctx)
		}
		if u = s.cluster.Units.Get(entry.Key); u == nil {
			u, err = s.unit(ctx, c)
		}
	}
	return 0, nil, err
}
