package httpapi

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"zaroz.dev/zaroz/longpoll"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
)

// maxBody leaves room for the most user data, laid out for people.
const maxBody = 256 << 10

// call is a request that RBAC has allowed.
type call struct {
	*http.Request
	token     string
	namespace string
	wait      time.Duration
	body      []byte
}

// key returns the key of the object that a part of the path names.
func (c *call) key(part string) cluster.Key {
	return cluster.Key{Namespace: c.namespace, Name: c.PathValue(part)}
}

func (s *Server) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The caller's going away must not cut a write off: whether it landed would be unknown.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), longpoll.Max+2*allocation.Overtime)
		defer cancel()
		ctx, stop := s.cluster.InContact(ctx)
		defer stop()

		c, err := s.admit(ctx, w, r, route)
		if err != nil {
			refuse(w, classify(ctx, err))
			return
		}
		status, body, err := route.handle(ctx, c)
		if err != nil {
			refuse(w, classify(ctx, err))
			return
		}
		answer(w, status, body)
	}
}

func (s *Server) admit(ctx context.Context, w http.ResponseWriter, r *http.Request, route route) (c *call, err error) {
	c = &call{Request: r, namespace: r.PathValue("namespace")}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if c.token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || c.token == "" {
		return nil, problemf(http.StatusUnauthorized, "send a Kubernetes token as `Authorization: Bearer TOKEN`")
	}
	if len(validation.IsDNS1123Label(c.namespace)) > 0 {
		return nil, problemf(http.StatusBadRequest, "%q cannot be the name of a namespace", c.namespace)
	}
	if !s.cluster.Reachable() {
		return nil, cluster.ErrUnreachable
	}
	var name string
	if route.verb != "create" {
		name = r.PathValue("key")
	}
	if err := s.access.check(ctx, permission{c.token, c.namespace, route.verb, route.resource, name}); err != nil {
		return nil, err
	}
	if c.wait, err = longpoll.ParseWait(r.URL.Query().Get("wait")); err != nil {
		return nil, problemf(http.StatusBadRequest, "%v", err)
	}
	if c.body, err = readBody(w, r); err != nil {
		return nil, err
	}
	return c, s.cluster.Synced(ctx)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// Left in place, the deadline would end a long wait as if the caller had gone.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(10 * time.Second))
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case err != nil:
		return nil, problemf(http.StatusBadRequest, "read the body: %v", err)
	case len(body) > maxBody:
		return nil, problemf(http.StatusRequestEntityTooLarge, "the body has more than %d bytes", maxBody)
	}
	return body, nil
}
