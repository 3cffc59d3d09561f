package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// unitBody is what the unit itself reads in unit.json.
type unitBody struct {
	Key             string               `json:"key"`
	Labels          map[string]string    `json:"labels"`
	Origin          api.Origin           `json:"origin"`
	Workload        *string              `json:"workload"`
	PrivateName     *string              `json:"private_name"`
	PublicEndpoints []api.PublicEndpoint `json:"public_endpoints"`
}

type unitState struct {
	*unitBody
	Phase        api.Phase `json:"phase"`
	Message      *string   `json:"message"`
	Ready        bool      `json:"ready"`
	Accepting    bool      `json:"accepting"`
	Activity     *string   `json:"activity"`
	AllocationID *string   `json:"allocation_id"`
}

func newUnitBody(u *api.Unit, privateName string, endpoints []api.PublicEndpoint) *unitBody {
	body := &unitBody{u.Name, u.Labels, u.Spec.Origin, orNull(u.Spec.Workload), orNull(privateName), endpoints}
	if body.Labels == nil {
		body.Labels = map[string]string{}
	}
	if endpoints == nil {
		body.PublicEndpoints = []api.PublicEndpoint{}
	}
	return body
}

func (s *Server) describeUnit(u *api.Unit) unitState {
	report := &u.Status.Report
	if v := s.cluster.View.Unit(u); u.Spec.Origin != api.OriginPod && (!v.Live() || v.Ended()) {
		report = &api.Report{}
	}
	return unitState{
		unitBody: newUnitBody(u, report.PrivateName, report.PublicEndpoints),
		Phase:    cmp.Or(u.Status.Phase, api.PhaseStarting), Message: orNull(u.Status.Message),
		Ready: report.Ready, Accepting: report.Accepting, Activity: orNull(string(report.Activity)),
		AllocationID: orNull(report.AcceptedOffer().ID),
	}
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func badKey(key string) error {
	return problemf(http.StatusBadRequest, "the key %q must be at most 63 lower-case letters, digits and dashes, with no dash at either end", key)
}

func (s *Server) workload(ctx context.Context, key cluster.Key) (w *api.Workload, err error) {
	if len(validation.IsDNS1123Label(key.Name)) == 0 {
		w, err = s.cluster.Workloads.GetOrFetch(ctx, key)
	}
	if err == nil && w == nil {
		return nil, problemf(http.StatusNotFound, "there is no workload %q in the namespace %s", key.Name, key.Namespace)
	}
	return w, err
}

func (s *Server) unit(ctx context.Context, c *call) (*api.Unit, error) {
	key := c.key("key")
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return nil, badKey(key.Name)
	}
	u, err := s.cluster.Units.Fetch(ctx, key)
	if err == nil && u == nil {
		return nil, problemf(http.StatusNotFound, "there is no unit %s in the namespace %s", key.Name, key.Namespace)
	}
	return u, err
}

func (s *Server) getUnit(ctx context.Context, c *call) (int, any, error) {
	u, err := s.unit(ctx, c)
	if err != nil {
		return 0, nil, err
	}
	return http.StatusOK, s.describeUnit(u), nil
}

func (s *Server) stopUnit(ctx context.Context, c *call) (int, any, error) {
	return s.changeUnit(ctx, c, func(u *api.Unit) (*api.Unit, error) {
		return s.cluster.Units.Patch(ctx, u, func(u *api.Unit) { u.Spec.Stopped = true })
	})
}

func (s *Server) destroyUnit(ctx context.Context, c *call) (int, any, error) {
	return s.changeUnit(ctx, c, func(u *api.Unit) (*api.Unit, error) {
		if u.Spec.Origin != api.OriginPod {
			// Volumes are deleted only if this annotation asks for it, because a Unit can be deleted by many kinds of
			// mistake.
			u, err := s.cluster.Units.Patch(ctx, u, func(u *api.Unit) {
				metav1.SetMetaDataAnnotation(&u.ObjectMeta, api.DeleteVolumesAnnotation, string(u.UID))
			})
			if err != nil {
				return nil, err
			}
			return u, s.cluster.Units.Delete(ctx, u)
		}
		// The agent would only create this Unit again, so its pod is drained instead.
		return s.cluster.Units.Patch(ctx, u, func(u *api.Unit) {
			if u.Spec.Drain == nil {
				u.Spec.Drain = plan.NewDrain(u.Status.PodUID, api.DrainDestroy, s.cluster.Clock.Now())
			}
		})
	})
}

// conflictBackoff retries long enough to get past an agent that writes its Unit as fast as it can.
var conflictBackoff = wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Factor: 1.2, Jitter: 1}

func (s *Server) changeUnit(ctx context.Context, c *call, change func(*api.Unit) (*api.Unit, error)) (int, any, error) {
	var u *api.Unit
	err := retry.RetryOnConflict(conflictBackoff, func() (err error) {
		if u, err = s.unit(ctx, c); err == nil {
			u, err = change(u)
		}
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	return http.StatusAccepted, s.describeUnit(u), nil
}
