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
	"zaroz.dev/zaroz/platform/plan"
)

type allocationBody struct {
	ID          string       `json:"id"`
	Workload    string       `json:"workload"`
	AllocatedAt *metav1.Time `json:"allocated_at"`
	Generation  int64        `json:"generation"`
	Revision    int64        `json:"revision"`
	Unit        *unitBody    `json:"unit"`
	// Joined is in the answer to a POST with join, and Accepting in a list.
	Joined    *bool `json:"joined,omitempty"`
	Accepting *bool `json:"accepting,omitempty"`
	// UserData is left out of a list, and of the answer to a PUT.
	UserData json.RawMessage `json:"user_data,omitempty"`
}

func parseAllocation(workload cluster.Key, body []byte) (*api.Allocation, error) {
	var asked struct {
		ID        string            `json:"id"`
		Key       string            `json:"key"`
		Selector  json.RawMessage   `json:"selector"`
		Selectors []json.RawMessage `json:"selectors"`
		Join      bool              `json:"join"`
		UserData  json.RawMessage   `json:"user_data"`
	}
	if err := decode(body, &asked, "id, key, selector, selectors, join and user_data"); err != nil {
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
		Spec:       api.AllocationSpec{Workload: workload.Name, ID: asked.ID, Key: asked.Key, Join: asked.Join},
	}
	var err error
	if al.Spec.Selector, err = parseSelector(asked.Selector); err != nil {
		return nil, err
	}
	if al.Spec.Selectors, err = parseSelectors(asked.Selectors); err != nil {
		return nil, err
	}
	if al.Spec.Selector != nil && al.Spec.Selectors != nil {
		return nil, problemf(http.StatusBadRequest, "give selector or selectors, not both")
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
	if c.untilBusy, err = parseUntil(c.URL.Query()); err != nil {
		return 0, nil, err
	}
	// A join shows the caller a running match's roster, and changes that match.
	for _, verb := range []string{"get", verbEdit} {
		if want.Spec.Join && err == nil {
			err = s.access.check(ctx, c.address, permission{c.token, c.namespace, verb, "allocations", ""})
		}
	}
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
	if err == nil || errors.Is(err, errStopping) || errors.Is(err, allocation.ErrEndedEarly) {
		return status, body, err
	}
	if refusal := classify(ctx, err); refusal.status != http.StatusServiceUnavailable {
		return 0, nil, refusal
	}
	if !errors.Is(err, allocation.ErrNoAnswer) {
		err = apihealth.ErrUnreachable
	}
	return 0, nil, problemf(http.StatusServiceUnavailable,
		"%v: this request had no id, and may have taken a unit as %q: repeat it with that id, or release that", err, want.Spec.ID)
}

var errStopping = problemf(http.StatusServiceUnavailable, "this replica is stopping: repeat the request")

// request allocates a unit. A caller learns a generated id only from the response, so if it has gone, that unit is
// released.
func (s *Server) request(ctx context.Context, c *call, want *api.Allocation, generatedID bool) (int, any, error) {
	al, err := s.allocator.Request(ctx, want, c.wait, c.Context().Done())
	status, joined := http.StatusOK, al != nil && al.ID() != want.ID()
	if err == nil {
		status, err = s.awaitBusy(ctx, c, al)
	}
	switch gone := c.Context().Err() != nil; {
	case gone && generatedID && al != nil && !joined:
		return 0, nil, cmp.Or(s.allocator.Release(ctx, al), error(errStopping))
	case gone && errors.Is(err, allocation.ErrNoCapacity):
		return 0, nil, errStopping
	case errors.Is(err, allocation.ErrEnded):
		return 0, nil, allocation.ErrEndedEarly
	case err != nil:
		return 0, nil, err
	}
	body := s.describeAllocation(al)
	if body.UserData = rosterOf(al); want.Spec.Join {
		body.Joined = &joined
	}
	return status, body, nil
}

// awaitBusy waits for what is left of the call's wait, if it has until=busy. It returns the status of the response.
func (s *Server) awaitBusy(ctx context.Context, c *call, al *api.Allocation) (int, error) {
	if !c.untilBusy {
		return http.StatusOK, nil
	}
	err := s.allocator.AwaitBusy(ctx, al, c.wait-s.cluster.Clock.Since(c.began), c.Context().Done())
	if errors.Is(err, allocation.ErrNoAnswer) {
		return http.StatusAccepted, nil
	}
	return http.StatusOK, err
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

func (s *Server) getAllocation(ctx context.Context, c *call) (status int, _ any, err error) {
	if c.untilBusy, err = parseUntil(c.URL.Query()); err != nil {
		return 0, nil, err
	}
	al, err := s.match(ctx, c.namespace, c.PathValue("id"))
	if err != nil {
		return 0, nil, err
	}
	// This replica may not have seen the node's report yet, though another has answered 200.
	if status = http.StatusAccepted; !al.Pending() {
		if err = s.allocator.AwaitFiles(ctx, al, plan.OfferTimeout, c.Context().Done()); err == nil {
			status, err = s.awaitBusy(ctx, c, al)
		}
	}
	if err != nil && !errors.Is(err, allocation.ErrNoAnswer) {
		return 0, nil, err
	}
	body := s.describeAllocation(al)
	body.UserData = rosterOf(al)
	return status, body, nil
}

func (s *Server) release(ctx context.Context, c *call) (int, any, error) {
	al, err := s.allocation(ctx, c.namespace, c.PathValue("id"))
	if err != nil {
		return 0, nil, err
	}
	return http.StatusNoContent, nil, s.allocator.Release(ctx, al)
}

// allocation reads the Allocation with an id from the API server.
func (s *Server) allocation(ctx context.Context, namespace, id string) (*api.Allocation, error) {
	if id == "" || len(id) > api.MaxID || !utf8.ValidString(id) {
		return nil, problemf(http.StatusBadRequest, "an id is text of 1 to %d bytes", api.MaxID)
	}
	al, _, err := s.allocator.Lookup(ctx, namespace, id)
	if al == nil && (err == nil || errors.Is(err, allocation.ErrOtherRequest)) || al != nil && s.allocator.Over(al) {
		return nil, problemf(http.StatusNotFound, "there is no allocation %q: it was released, its match ended, or it was never made", id)
	}
	return al, err
}

// match is allocation, but for an Allocation that has joined a match it returns that match.
func (s *Server) match(ctx context.Context, namespace, id string) (*api.Allocation, error) {
	al, err := s.allocation(ctx, namespace, id)
	if err == nil && al.Status.Phase == api.Joined {
		return s.allocator.Follow(ctx, al)
	}
	return al, err
}

func rosterOf(al *api.Allocation) json.RawMessage {
	if roster := al.Roster(); json.Valid(roster) {
		return roster
	}
	return json.RawMessage("null")
}

func (s *Server) describeAllocation(al *api.Allocation) allocationBody {
	body := allocationBody{ID: al.ID(), Workload: al.Spec.Workload, AllocatedAt: al.Status.AllocatedAt, Generation: al.Status.Generation}
	if al.Pending() {
		return body
	}
	key := cluster.Key{Namespace: al.Namespace, Name: al.Status.Unit}
	// Somebody may have deleted the Unit of a pod that Zaroz did not create. Its agent is then about to make it again.
	unit := cmp.Or(s.cluster.Units.Get(key), &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Spec: api.UnitSpec{Origin: api.OriginPod, Workload: al.Spec.Workload}})
	// The addresses come from the Allocation, because this replica's copy of the Unit may be older.
	body.Unit, body.Revision = newUnitBody(unit, al.Status.PrivateName, al.Status.PublicEndpoints), max(al.Status.Revision, 1)
	return body
}
