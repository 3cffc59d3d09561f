package httpapi

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// The sizes of a page.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// listQuery says which objects a list has.
type listQuery struct {
	namespace, workload string
	selector            labels.Selector
	accepting           *bool
	limit               int
	after               string // the name that the last page ended with
}

type page[T any] struct {
	Items []T `json:"items"`
	// Continue is null on the last page.
	Continue *string `json:"continue"`
}

func parseListQuery(namespace string, query url.Values) (q listQuery, err error) {
	if err := onlyParameters(query, "workload", "selector", "accepting", "limit", "continue"); err != nil {
		return q, err
	}
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	q = listQuery{namespace: namespace, workload: get("workload"), limit: defaultLimit}
	if len(get("selector")) > maxSelector {
		return q, problemf(http.StatusBadRequest, "selector has more than %d bytes", maxSelector)
	}
	if q.selector, err = labels.Parse(get("selector")); err != nil {
		return q, problemf(http.StatusBadRequest, "selector: %v", err)
	}
	if text := get("accepting"); text != "" {
		accepting, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return q, problemf(http.StatusBadRequest, "accepting takes true or false, not %.32q", text)
		}
		q.accepting = &accepting
	}
	if text := get("limit"); text != "" {
		if q.limit, err = strconv.Atoi(text); err != nil || q.limit < 1 {
			return q, problemf(http.StatusBadRequest, "limit takes a number from 1 to %d, not %.32q", maxLimit, text)
		}
		q.limit = min(q.limit, maxLimit)
	}
	token, err := base64.RawURLEncoding.DecodeString(get("continue"))
	after, ours := strings.CutPrefix(string(token), tokenPrefix)
	if get("continue") != "" && (err != nil || !ours) {
		return q, problemf(http.StatusBadRequest, "continue takes the value that came with the page before")
	}
	q.after = after
	return q, nil
}

const tokenPrefix = "after "

// list returns one page from a store. Pages go by the objects' names, so any replica can serve the next one, and an
// object that exists throughout is on exactly one. describe reports false for an object that the query leaves out.
func list[O cluster.Object, T any](store *cluster.Store[O], c *call, describe func(listQuery, O) (T, bool)) (int, any, error) {
	q, err := parseListQuery(c.namespace, c.URL.Query())
	if err != nil {
		return 0, nil, err
	}
	var objects []O
	if workload := (cluster.Key{Namespace: q.namespace, Name: q.workload}); q.workload == "" {
		objects = store.All()
	} else if objects = store.By(cluster.ByWorkload, workload); len(objects) == 0 {
		workload.Name = strings.ToLower(workload.Name) // Only a label can have capitals, and no Workload's name.
		objects = store.By(cluster.ByWorkload, workload)
	}
	objects = slices.DeleteFunc(objects, func(o O) bool { return o.GetNamespace() != q.namespace || o.GetName() <= q.after })
	slices.SortFunc(objects, func(a, b O) int { return cmp.Compare(a.GetName(), b.GetName()) })

	result, last := page[T]{Items: []T{}}, ""
	for _, o := range objects {
		item, ok := describe(q, o)
		if ok && len(result.Items) == q.limit {
			result.Continue = new(base64.RawURLEncoding.EncodeToString([]byte(tokenPrefix + last)))
			break
		} else if ok {
			result.Items, last = append(result.Items, item), o.GetName()
		}
	}
	return http.StatusOK, result, nil
}

func (q listQuery) matches(set labels.Set, accepting bool) bool {
	return q.selector.Matches(set) && (q.accepting == nil || *q.accepting == accepting)
}

// listAllocations lists the running matches and the Allocations that wait for a unit.
func (s *Server) listAllocations(_ context.Context, c *call) (int, any, error) {
	return list(s.cluster.Allocations, c, func(q listQuery, al *api.Allocation) (allocationBody, bool) {
		set, accepting := labels.Set(al.Labels), false
		if u := s.cluster.Units.Get(cluster.CandidateOf(al)); u != nil && !al.Pending() {
			set, accepting = labels.Merge(u.Labels, set), s.cluster.View.Unit(u).InSet()
		}
		body := s.describeAllocation(al)
		body.Accepting = &accepting
		return body, al.Status.Phase != api.Joined && !s.allocator.Over(al) && q.matches(set, accepting)
	})
}

func (s *Server) listUnits(_ context.Context, c *call) (int, any, error) {
	return list(s.cluster.Units, c, func(q listQuery, u *api.Unit) (unitState, bool) {
		state := s.describeUnit(u)
		return state, q.matches(u.Labels, state.Accepting)
	})
}
