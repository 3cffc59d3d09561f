package httpapi

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"zaroz.dev/zaroz/internal/apihealth"
	"zaroz.dev/zaroz/internal/longpoll"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
)

// call is a request that RBAC has allowed.
type call struct {
	*http.Request
	token     string
	namespace string
	wait      time.Duration
	body      []byte
	// held gives back what the call has taken of the limits.
	held []func()
}

// key returns the key of the object that a part of the path names.
func (c *call) key(part string) cluster.Key {
	return cluster.Key{Namespace: c.namespace, Name: c.PathValue(part)}
}

func (s *Server) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The caller's going away must not cut a write off: whether it landed would be unknown.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), callTime)
		defer cancel()
		ctx, stop := s.cluster.Health.WhileReachable(ctx)
		defer stop()

		status, body, err := s.run(ctx, r, route)
		if err != nil {
			refuse(w, classify(ctx, err))
			return
		}
		answer(w, status, body)
	}
}

func (s *Server) run(ctx context.Context, r *http.Request, route route) (status int, body any, err error) {
	c := &call{Request: r, namespace: r.PathValue("namespace")}
	defer func() {
		for _, giveBack := range c.held {
			giveBack()
		}
	}()
	if err := s.authorize(ctx, c, route); err != nil {
		return 0, nil, err
	}
	if c.wait, err = longpoll.ParseWait(r.URL.Query().Get("wait")); err != nil {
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
	address, _, _ := net.SplitHostPort(c.RemoteAddr)
	return s.access.check(context.WithValue(ctx, addressKey{}, address), permission{c.token, c.namespace, route.verb, route.resource, name})
}

// admit counts a call against its namespace's limits, and reads its body. It follows authorize, so that
// nobody can use up the limits of a namespace that is not theirs.
func (s *Server) admit(c *call, route route) (err error) {
	key := c.namespace + "/" + route.name
	take := func(amount int) bool {
		giveBack, ok := s.calls.Take(key, amount)
		if ok {
			c.held = append(c.held, giveBack)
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
	c.held = append(c.held, limit.Keep(c.Request))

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
