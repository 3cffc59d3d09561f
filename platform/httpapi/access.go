package httpapi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/limit"
)

// verbEdit is no verb of RBAC. It stands for either of update and patch.
const verbEdit = "update or patch"

const (
	// grantTime is how long a permission is remembered, and so how long it outlasts its revocation.
	grantTime = 10 * time.Second
	// refusalTime is how long a refusal is remembered.
	refusalTime = time.Second
	// acceptedTime is how long a token that Kubernetes has accepted is exempt from the limits on unknown tokens.
	acceptedTime = time.Hour
)

type permission struct{ token, namespace, verb, resource, name string }

// access asks the API server what a caller may do. It asks with the caller's own token, so the controller needs no
// right to review others.
type access struct {
	reviews   rest.Interface
	reviewing singleflight.Group
	// The caches are separate, so that bad tokens cannot evict what is known about good ones.
	granted, refused, accepted *cache.LRUExpireCache

	inFlight                       *limit.Shares
	byToken, byAddress, allUnknown *limit.Rates
}

func newAccess(config *rest.Config, clk clock.PassiveClock) (*access, error) {
	client, err := authorizationclient.NewForConfig(rest.AnonymousClientConfig(config))
	if err != nil {
		return nil, fmt.Errorf("set up the client for access reviews: %w", err)
	}
	newCache := func() *cache.LRUExpireCache { return cache.NewLRUExpireCacheWithClock(4096, clk) }
	return &access{
		reviews: client.RESTClient(),
		granted: newCache(), refused: newCache(), accepted: newCache(),
		inFlight:   limit.NewShares(2 * maxReviews),
		byToken:    limit.NewRates(callsPerSecond, callBurst),
		byAddress:  limit.NewRates(unknownTokensPerSecond, unknownTokenBurst),
		allUnknown: limit.NewRates(10*unknownTokensPerSecond, 10*unknownTokenBurst),
	}, nil
}

// check returns a problem with 401 or 403 if the caller lacks a permission, and with 429 if it has caused too many
// reviews.
func (a *access) check(ctx context.Context, address string, p permission) error {
	key := digest(fmt.Sprintf("%q", p))
	if _, ok := a.granted.Get(key); ok {
		return nil
	}
	if refusal, ok := a.refused.Get(key); ok {
		return refusal.(*problem)
	}
	_, err, _ := a.reviewing.Do(key, func() (any, error) {
		done, ok := a.admit(address, p.token)
		if !ok {
			return nil, rateLimited("too many tokens or permissions have had to be checked")
		}
		defer done()
		err := a.reviewVerbs(ctx, p)
		if refusal, ok := errors.AsType[*problem](err); ok {
			a.refused.Add(key, refusal, refusalTime)
		} else if err == nil {
			a.granted.Add(key, nil, grantTime)
		}
		return nil, err
	})
	return err
}

// admit counts a review against its token. A token that Kubernetes has never accepted may be made up, so it counts
// against the caller's address instead.
func (a *access) admit(address, token string) (done func(), ok bool) {
	who := digest(token)
	if _, known := a.accepted.Get(who); known {
		ok = a.byToken.Allow(who)
	} else {
		who = address
		ok = a.byAddress.Allow(who) && a.allUnknown.Allow("")
	}
	if !ok {
		return nil, false
	}
	return a.inFlight.Take(who, 1)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return string(sum[:])
}

func (a *access) reviewVerbs(ctx context.Context, p permission) error {
	verbs := []string{p.verb}
	if p.verb == verbEdit {
		verbs = []string{"update", "patch"}
	}
	for _, verb := range verbs {
		if allowed, err := a.review(ctx, p, verb); allowed || err != nil {
			return err
		}
	}
	return problemf(http.StatusForbidden, "this token may not %s %s.%s in the namespace %s: bind a role that allows it",
		p.verb, p.resource, api.GroupVersion.Group, p.namespace)
}

func (a *access) review(ctx context.Context, p permission, verb string) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: p.namespace, Verb: verb, Group: api.GroupVersion.Group, Resource: p.resource, Name: p.name,
		},
	}}
	err := a.reviews.Post().Resource("selfsubjectaccessreviews").SetHeader("Authorization", "Bearer "+p.token).Body(review).Do(ctx).Into(review)
	switch {
	// Every user may review itself, so a 403 here means that the token was not recognized as any user.
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return false, problemf(http.StatusUnauthorized, "Kubernetes does not accept this token: it may have expired, or be for another cluster or audience")
	case err != nil:
		return false, fmt.Errorf("review access: %w", err)
	}
	a.accepted.Add(digest(p.token), nil, acceptedTime)
	return review.Status.Allowed, nil
}
