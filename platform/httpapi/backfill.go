package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/userdata"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
)

const userDataSuffix = "/user-data"

func parseBackfill(query url.Values, body []byte) (b api.Backfill, err error) {
	// A mistyped condition must not turn into no condition.
	if err := onlyParameters(query, "if", "revision", "wait"); err != nil {
		return b, err
	}
	if b.IfAccepting, err = parseKeyword(query, "if", "accepting"); err != nil {
		return b, err
	}
	if query.Has("revision") {
		if b.Revision, err = strconv.ParseInt(strings.TrimSpace(query.Get("revision")), 10, 64); err != nil || b.Revision < 1 {
			return b, problemf(http.StatusBadRequest, "revision takes the number that came with the roster, such as 1, not %.32q", query.Get("revision"))
		}
	}
	switch data, err := userdata.Parse(body); {
	case errors.Is(err, userdata.ErrTooLong):
		return b, problemf(http.StatusRequestEntityTooLarge, "%v", err)
	case err != nil:
		return b, problemf(http.StatusBadRequest, "%v", err)
	case data == nil:
		return b, problemf(http.StatusBadRequest, "the body is the new user data, as any JSON value, and this one is empty")
	default:
		b.Text = string(data)
		return b, nil
	}
}

func (s *Server) putUserData(ctx context.Context, c *call) (int, any, error) {
	id, ok := strings.CutSuffix(c.PathValue("id"), userDataSuffix)
	if !ok {
		return 0, nil, problemf(http.StatusMethodNotAllowed, "PUT takes the path /allocations/ID%s; the allocation itself takes GET and DELETE", userDataSuffix)
	}
	request, err := parseBackfill(c.URL.Query(), c.body)
	if err != nil {
		return 0, nil, err
	}
	c.body = nil
	// The write fails if the store's copy is stale, so that copy will do, and saves a read. A conflict is judged on a
	// fresh one, because the id may have been used again.
	var al *api.Allocation
	var answer *api.BackfillAnswer
	err = allocation.ErrEnded
	for _, al = range s.cluster.Allocations.By(cluster.ByID, cluster.Key{Namespace: c.namespace, Name: id}) {
		if al.Status.Phase == api.Allocated && !s.allocator.Over(al) && (request.Revision == 0 || request.Revision == al.Status.Revision) {
			answer, err = s.backfill(ctx, c, al, request)
			break
		}
	}
	if errors.Is(err, allocation.ErrEnded) {
		if al, err = s.match(ctx, c.namespace, id); err == nil {
			answer, err = s.backfill(ctx, c, al, request)
		}
	}
	if err != nil {
		return 0, nil, err
	}
	switch answer.Result {
	case api.BackfillAccepted:
		body := s.describeAllocation(al)
		body.Revision = answer.Revision
		return http.StatusOK, body, nil
	case api.BackfillFull:
		return 0, nil, &problem{status: http.StatusConflict, Code: "full", Message: "the unit takes no new players, so its roster stays as it was"}
	case api.BackfillConflict:
		return 0, nil, problemf(http.StatusConflict, "the roster is at revision %d, not %d: read it again, and repeat the change", answer.Revision, request.Revision)
	}
	return 0, nil, problemf(http.StatusBadRequest, "the unit's node cannot take this user data")
}

func (s *Server) backfill(ctx context.Context, c *call, al *api.Allocation, request api.Backfill) (*api.BackfillAnswer, error) {
	if u := s.cluster.Units.Get(cluster.CandidateOf(al)); u != nil && u.Status.PodUID != "" && !u.Status.WatchesAllocations {
		return nil, problemf(http.StatusServiceUnavailable, "the agent on node %s has yet to be upgraded, and takes no new roster: nothing was done", u.Status.Node)
	}
	answer, err := s.allocator.Backfill(ctx, al, request, max(c.wait, allocation.Overtime), c.Context().Done())
	if errors.Is(err, allocation.ErrNoAnswer) {
		err = fmt.Errorf("%w, and may still take this roster", err)
	}
	return answer, err
}
