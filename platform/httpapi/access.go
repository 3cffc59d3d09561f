package httpapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"zaroz.dev/zaroz/api"
)

// edit is a verb of our own: either of update and patch.
const edit = "update or patch"

// grantTime is how long a permission is remembered, and so how long it outlasts its revocation.
const grantTime = 10 * time.Second

type permission struct{ token, namespace, verb, resource, name string }

// access has the API server judge the caller's own token, so the controller needs no right to review others.
type access struct {
	reviews rest.Interface
	granted *cache.LRUExpireCache
	asking  singleflight.Group
}

func newAccess(config *rest.Config) (*access, error) {
	client, err := authorizationclient.NewForConfig(rest.AnonymousClientConfig(config))
	if err != nil {
		return nil, fmt.Errorf("set up the client for access reviews: %w", err)
	}
	return &access{reviews: client.RESTClient(), granted: cache.NewLRUExpireCache(4096)}, nil
}

// check returns a problem with 401 or 403 if the caller may not.
func (a *access) check(ctx context.Context, p permission) error {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", p))
	if _, ok := a.granted.Get(sum); ok {
		return nil
	}
	_, err, _ := a.asking.Do(string(sum[:]), func() (any, error) {
		verbs := []string{p.verb}
		if p.verb == edit {
			verbs = []string{"update", "patch"}
		}
		for _, verb := range verbs {
			allowed, err := a.review(ctx, p, verb)
			if allowed {
				a.granted.Add(sum, nil, grantTime)
			}
			if allowed || err != nil {
				return nil, err
			}
		}
		return nil, problemf(http.StatusForbidden, "this token may not %s %s.%s in the namespace %s: bind a role that allows it",
			p.verb, p.resource, api.GroupVersion.Group, p.namespace)
	})
	return err
}

func (a *access) review(ctx context.Context, p permission, verb string) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: p.namespace, Verb: verb, Group: api.GroupVersion.Group, Resource: p.resource, Name: p.name,
		},
	}}
	err := a.reviews.Post().Resource("selfsubjectaccessreviews").SetHeader("Authorization", "Bearer "+p.token).Body(review).Do(ctx).Into(review)
	switch {
	// Every user may review itself, so a refusal means that the token was taken for no user at all.
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return false, problemf(http.StatusUnauthorized, "Kubernetes does not accept this token: it may have expired, or be for another cluster or audience")
	case err != nil:
		return false, fmt.Errorf("review access: %w", err)
	}
	return review.Status.Allowed, nil
}
