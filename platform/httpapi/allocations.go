package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/apihealth"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
)

type allocationBody struct {
	ID          string       `json:"id"`
	AllocatedAt *metav1.Time `json:"allocated_at"`
	Generation  int64        `json:"generation"`
	Unit        *unitBody    `json:"unit"`
}

func parseAllocation(workload cluster.Key, body []byte) (*api.Allocation, error) {
	var asked struct {
		ID       string          `json:"id"`
		Key      string          `json:"key"`
		Selector json.RawMessage `json:"selector"`
		UserData json.RawMessage `json:"user_data"`
	}
	if err := decode(body, &asked, "id, key, selector and user_data"); err != nil {
		return nil, err
	}
	if len(asked.ID) > api.MaxID {
		return nil, problemf(http.StatusBadRequest, "id has %d bytes, and the limit is %d", len(asked.ID), api.MaxID)
	}
	if asked.ID == "." || asked.ID == ".." {
		return nil, problemf(http.StatusBadRequest, "id cannot be . or .., which no URL's path can hold")
	}
	if asked.Key != "" && len(validation.IsDNS1123Subdomain(asked.Key)) > 0 {
		return nil, badKey(asked.Key)
	}
	al := &api.Allocation{
		ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace},
		Spec:       api.AllocationSpec{Workload: workload.Name, ID: asked.ID, Key: asked.Key},
	}
	var err error
	if al.Spec.Selector, err = parseSelector(asked.Selector); err != nil {
		return nil, err
	}
	if al.Spec.UserData, err = parseUserData(asked.UserData); err != nil {
		return nil, err
	}
	return al, nil
}

func (s *Server) allocate(ctx context.Context, c *call) (int, any, error) {
	want, err := parseAllocation(c.key("workload"), c.body)
	if err != nil {
		return 0, nil, err
	}
	c.body = nil // A waiting call should hold only one copy of its user data.
	if err := s.findTarget(ctx, c.key("workload"), want.Spec.Key); err != nil {
		return 0, nil, err
	}
	if want.Spec.ID != "" {
		return s.request(ctx, c, want, false)
	}
	want.Spec.ID = string(uuid.NewUUID())
	status, body, err := s.request(ctx, c, want, true)
	if err == nil || errors.Is(err, errStopping) {
		return status, body, err
	}
	if refusal := classify(ctx, err); refusal.status != http.StatusServiceUnavailable {
		return 0, nil, refusal
	}
	return 0, nil, problemf(http.StatusServiceUnavailable,
		"%v: this request had no id, and may have taken a unit as %q: repeat it with that id, or release that", apihealth.ErrUnreachable, want.Spec.ID)
}

var errStopping = problemf(http.StatusServiceUnavailable, "this replica is stopping: repeat the request")

// request allocates a unit. A caller learns a generated id only from the response, so if it has gone, that unit is
// released.
func (s *Server) request(ctx context.Context, c *call, want *api.Allocation, generatedID bool) (int, any, error) {
	al, err := s.allocator.Request(ctx, want, c.wait, c.Context().Done())
	switch gone := c.Context().Err() != nil; {
	case gone && errors.Is(err, allocation.ErrNoCapacity):
		return 0, nil, errStopping
	case err != nil:
		return 0, nil, err
	case gone && generatedID:
		return 0, nil, cmp.Or(s.allocator.Release(ctx, al), error(errStopping))
	}
	return s.describeAllocation(ctx, al)
}

// findTarget returns a 404 for an unknown workload or key, so that a typo does not look like a lack of capacity.
func (s *Server) findTarget(ctx context.Context, workload cluster.Key, key string) error {
	if !s.allocator.Known(workload) {
		if _, err := s.workload(ctx, workload); err != nil {
			return err
		}
	}
	if key == "" {
		return nil
	}
	unit, err := s.cluster.Units.GetOrFetch(ctx, cluster.Key{Namespace: workload.Namespace, Name: key})
	if err == nil && (unit == nil || cluster.WorkloadOf(unit) != workload) {
		return problemf(http.StatusNotFound, "the workload %s has no unit %q", workload.Name, key)
	}
	return err
}

func (s *Server) getAllocation(ctx context.Context, c *call) (int, any, error) {
	al, err := s.allocation(ctx, c)
	if err != nil {
		return 0, nil, err
	}
	return s.describeAllocation(ctx, al)
}

func (s *Server) release(ctx context.Context, c *call) (int, any, error) {
	al, err := s.allocation(ctx, c)
	if err != nil {
		return 0, nil, err
	}
	return http.StatusNoContent, nil, s.allocator.Release(ctx, al)
}

func (s *Server) allocation(ctx context.Context, c *call) (*api.Allocation, error) {
	id := c.PathValue("id")
	if id == "" || len(id) > api.MaxID || !utf8.ValidString(id) {
		return nil, problemf(http.StatusBadRequest, "an id is text of 1 to %d bytes", api.MaxID)
	}
	al, _, err := s.allocator.Lookup(ctx, c.namespace, id)
	if al == nil && (err == nil || errors.Is(err, allocation.ErrOtherRequest)) {
		return nil, problemf(http.StatusNotFound, "there is no allocation %q: it was released, its unit ended, or it was never made", id)
	}
	return al, err
}

func (s *Server) describeAllocation(ctx context.Context, al *api.Allocation) (int, any, error) {
	body := allocationBody{ID: al.ID(), AllocatedAt: al.Status.AllocatedAt, Generation: al.Status.Generation}
	if al.Status.Phase != api.Allocated {
		return http.StatusAccepted, body, nil
	}
	unit, err := s.cluster.Units.GetOrFetch(ctx, cluster.Key{Namespace: al.Namespace, Name: al.Status.Unit})
	if err != nil {
		return 0, nil, err
	}
	if unit == nil {
		return 0, nil, problemf(http.StatusNotFound, "the unit %s of the allocation %q has ended", al.Status.Unit, al.ID())
	}
	// The addresses come from the Allocation, because this replica's copy of the Unit may be older.
	body.Unit = newUnitBody(unit, al.Status.PrivateName, al.Status.PublicEndpoints)
	return http.StatusOK, body, nil
}
