package httpapi

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"zaroz.dev/zaroz/internal/apihealth"
	"zaroz.dev/zaroz/internal/longpoll"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
)

// call is a request that RBAC has allowed.
type call struct {
	*http.Request
	address, token string
	namespace      string
	began          time.Time
	wait           time.Duration
	untilBusy      bool
	body           []byte
	// cleanups give back what the call has taken of the limits.
	cleanups []func()
}

// key returns the key of the object that a part of the path names.
func (c *call) key(part string) cluster.Key {
	return cluster.Key{Namespace: c.namespace, Name: c.PathValue(part)}
}

func (s *Server) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The call goes on if the caller disconnects. Otherwise a write could be cut off with an unknown result.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), callTime)
		defer cancel()
		ctx, stop := s.cluster.Health.WhileReachable(ctx)
		defer stop()

		status, body, err := s.run(ctx, r, route)
		if err != nil {
			refuse(w, classify(ctx, err))
			return
		}
		respond(w, status, body)
	}
}

func (s *Server) run(ctx context.Context, r *http.Request, route route) (status int, body any, err error) {
	c := &call{Request: r, namespace: r.PathValue("namespace"), began: s.cluster.Clock.Now()}
	defer func() {
		for _, giveBack := range c.cleanups {
			giveBack()
		}
	}()
	if err := s.authorize(ctx, c, route); err != nil {
		return 0, nil, err
	}
	// A parameter that cannot be parsed would silently be left out, and it may be a condition.
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return 0, nil, problemf(http.StatusBadRequest, "read the query: %v", err)
	}
	if c.wait, err = longpoll.ParseWait(query.Get("wait")); err != nil {
		return 0, nil, problemf(http.StatusBadRequest, "%v", err)
	}
	if err := s.admit(c, route); err != nil {
		return 0, nil, err
	}
	if err := s.cluster.Synced(ctx); err != nil {
		return 0, nil, err
	}
	return route.handle(ctx, c)
}

func (s *Server) authorize(ctx context.Context, c *call, route route) error {
	scheme, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	if c.token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || c.token == "" {
		return problemf(http.StatusUnauthorized, "send a Kubernetes token as `Authorization: Bearer TOKEN`")
	}
	if len(validation.IsDNS1123Label(c.namespace)) > 0 {
		return problemf(http.StatusBadRequest, "%q cannot be the name of a namespace", c.namespace)
	}
	if !s.cluster.Health.Reachable() {
		return apihealth.ErrUnreachable
	}
	var name string
	if route.verb != "create" {
		name = c.PathValue("key")
	}
	c.address, _, _ = net.SplitHostPort(c.RemoteAddr)
	return s.access.check(ctx, c.address, permission{c.token, c.namespace, route.verb, route.resource, name})
}

// admit counts a call against its namespace's limits, and reads its body. It runs after authorize, so that nobody can
// use up the limits of another's namespace.
func (s *Server) admit(c *call, route route) (err error) {
	key := c.namespace + "/" + route.name
	take := func(amount int) bool {
		giveBack, ok := s.calls.Take(key, amount)
		if ok {
			c.cleanups = append(c.cleanups, giveBack)
		}
		return ok
	}
	const busy = "too many such calls are under way in this namespace"
	announced := int(min(max(c.ContentLength, 0), maxBody)) / bodyPerCall
	if !take(1 + announced) {
		return rateLimited(busy)
	}
	if !s.callRates.Allow(key) {
		return rateLimited("this namespace makes too many such calls a second")
	}
	c.cleanups = append(c.cleanups, limit.Keep(c.Request))

	switch c.body, err = io.ReadAll(io.LimitReader(c.Body, maxBody+1)); {
	case err != nil:
		return problemf(http.StatusBadRequest, "read the body: %v", err)
	case len(c.body) > maxBody:
		return problemf(http.StatusRequestEntityTooLarge, "the body has more than %d bytes", maxBody)
	case !take(len(c.body)/bodyPerCall - announced):
		return rateLimited(busy)
	}
	return nil
}

// The limits of one replica. docs/api.md states them.
const (
	// maxConnections is more than all calls together can keep open.
	maxConnections = 2048
	// maxBody leaves room for the largest user data with indentation.
	maxBody = 256 << 10
	// maxSelector bounds what each waiting Allocation keeps in memory.
	maxSelector = 8 << 10
	// callTime is the longest that a call can take.
	callTime = max(longpoll.Max, allocation.MaxQueueTime) + 2*allocation.Overtime

	// These apply to each route in each namespace, so that a burst of allocations cannot keep releases out.
	maxCalls       = 512
	callsPerSecond = 500
	callBurst      = 1000
	// bodyPerCall is how many bytes of a body count as one more call.
	bodyPerCall = 16 << 10

	// maxReviews is how many access reviews one token, or one address with unknown tokens, can have under way.
	maxReviews = 512
	// These limit the reviews of tokens that Kubernetes has not accepted before, from one address. All addresses
	// together get ten times as much.
	unknownTokensPerSecond = 10
	unknownTokenBurst      = 200
)

// rateLimited returns a 429. Unlike no-capacity, it says nothing about an earlier try with the same id.
func rateLimited(cause string) *problem {
	return &problem{status: http.StatusTooManyRequests, Code: "rate-limited", Message: cause + ": nothing was done, so repeat the request after a second"}
}
