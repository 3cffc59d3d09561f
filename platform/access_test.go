package platform

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/platform/httpapi"
)

// grantTime is how long docs/api.md lets a permission outlast its revocation.
const grantTime = 10 * time.Second

// apiFixture is a fixture with the HTTPS API's handler, and the roles that Zaroz installs for its users.
type apiFixture struct {
	*fixture
	handler http.Handler
}

func newAPIFixture(f *fixture) apiFixture {
	for _, role := range testenv.Template(f.t, "controller/user-roles.yaml") {
		if role.GetKind() == "ClusterRole" {
			require.NoError(f.t, client.IgnoreAlreadyExists(f.admin.Create(f.ctx, role)))
		}
	}
	server, err := httpapi.New(f.Cluster, f.allocator)
	require.NoError(f.t, err)
	return apiFixture{f, server.Handler()}
}

// token makes a ServiceAccount, and returns a token of it for the given audiences.
func (f apiFixture) token(account string, audiences ...string) string {
	serviceAccount := &corev1.ServiceAccount{ObjectMeta: f.meta(account)}
	require.NoError(f.t, client.IgnoreAlreadyExists(f.admin.Create(f.ctx, serviceAccount)))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	require.NoError(f.t, f.admin.SubResource("token").Create(f.ctx, serviceAccount, request))
	return request.Status.Token
}

// bind gives a role to a ServiceAccount of the same name, and returns its token.
func (f apiFixture) bind(role string) string {
	require.NoError(f.t, f.admin.Create(f.ctx, &rbacv1.RoleBinding{
		ObjectMeta: f.meta(role),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: f.namespace, Name: role}},
	}))
	f.awaitRBAC(role, true)
	return f.token(role)
}

// awaitRBAC waits until the API server's own cache has a binding, or has lost it. Each of the roles may get Units.
func (f apiFixture) awaitRBAC(account string, allowed bool) {
	f.await("RBAC has caught up", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + f.namespace + ":" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: f.namespace, Verb: "get", Group: api.GroupVersion.Group, Resource: "units"},
		}}
		require.NoError(f.t, f.admin.Create(f.ctx, review))
		return review.Status.Allowed == allowed
	})
}

func (f apiFixture) send(authorization, method, path, body string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequestWithContext(f.ctx, method, "/v1/namespaces/"+path, strings.NewReader(body)), httptest.NewRecorder()
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	f.handler.ServeHTTP(response, request)
	return response
}

// call makes a call in the fixture's namespace, and returns the status code.
func (f apiFixture) call(token, method, path, body string) int {
	return f.send("Bearer "+token, method, f.namespace+path, body).Code
}

func TestCallNeedsATokenThatKubernetesAccepts(t *testing.T) {
	f := newAPIFixture(newFixture(t))
	f.addUnits("n1", "a")
	f.startAgent(0)
	good, path := f.bind("zaroz-matchmaker"), f.namespace+"/workloads/arena/allocations"
	for name, authorization := range map[string]string{
		"no token":         "",
		"an empty token":   "Bearer ",
		"another scheme":   "Basic " + good,
		"a made-up token":  "Bearer made-up",
		"a cut-off token":  "Bearer " + good[:len(good)-8],
		"another audience": "Bearer " + f.token("zaroz-matchmaker", "elsewhere"),
	} {
		response := f.send(authorization, http.MethodPost, path, "")
		assert.Equal(t, http.StatusUnauthorized, response.Code, name)
		assert.Equal(t, "Bearer", response.Header().Get("WWW-Authenticate"), name)
	}
	require.Empty(t, f.allocations())
	assert.Equal(t, http.StatusOK, f.send("Bearer "+good, http.MethodPost, path, "").Code)
}

func TestEachCallNeedsItsRoleInItsNamespace(t *testing.T) {
	f := newAPIFixture(newFixture(t))
	f.addUnits("n1", "a")
	f.createWorkload("replicas: 0, " + template)
	f.startAgent(0)
	matchmaker, manager, viewer := f.bind("zaroz-matchmaker"), f.bind("zaroz-unit-manager"), f.bind("zaroz-view")
	unbound, elsewhere := f.token("unbound"), testenv.Namespace(t)
	for _, c := range []struct {
		method, path, body string
		allowed            string
		status             int
		refused            []string
	}{
		{http.MethodPost, "/workloads/arena/allocations", `{"id": "match"}`, matchmaker, http.StatusOK, []string{manager, viewer}},
		{http.MethodGet, "/allocations/match", "", viewer, http.StatusOK, []string{manager}},
		{http.MethodDelete, "/allocations/match", "", matchmaker, http.StatusNoContent, []string{manager, viewer}},
		{http.MethodPut, "/workloads/arena/units/world", "", manager, http.StatusAccepted, []string{matchmaker, viewer}},
		{http.MethodGet, "/units/world", "", viewer, http.StatusOK, nil},
		{http.MethodPost, "/units/world/stop", "", manager, http.StatusAccepted, []string{matchmaker, viewer}},
		{http.MethodDelete, "/units/world", "", manager, http.StatusAccepted, []string{matchmaker, viewer}},
	} {
		what, writes := c.method+" "+c.path, f.writes.Load()
		for _, token := range append(c.refused, unbound) {
			assert.Equal(t, http.StatusForbidden, f.call(token, c.method, c.path, c.body), what)
		}
		assert.Equal(t, writes, f.writes.Load(), "a refused %s wrote something", what)
		require.Equal(t, c.status, f.call(c.allowed, c.method, c.path, c.body), what)
		assert.Equal(t, http.StatusForbidden, f.send("Bearer "+c.allowed, c.method, elsewhere+c.path, c.body).Code, "%s in another namespace", what)
	}
}

func TestRevokedPermissionEndsWithItsCacheEntry(t *testing.T) {
	f := newAPIFixture(newFixture(t))
	f.addUnits("n1", "a")
	token := f.bind("zaroz-view")
	get := func() int { return f.call(token, http.MethodGet, "/units/a", "") }
	require.Equal(t, http.StatusOK, get())

	require.NoError(t, f.admin.Delete(f.ctx, &rbacv1.RoleBinding{ObjectMeta: f.meta("zaroz-view")}))
	f.awaitRBAC("zaroz-view", false)
	f.clock.Step(grantTime - time.Nanosecond)
	assert.Equal(t, http.StatusOK, get(), "the permission is still cached")
	f.clock.Step(2 * time.Nanosecond)
	assert.Equal(t, http.StatusForbidden, get())

	f.bind("zaroz-view")
	assert.Equal(t, http.StatusForbidden, get(), "the refusal is still cached")
	f.clock.Step(time.Second + time.Nanosecond)
	assert.Equal(t, http.StatusOK, get())
}

func TestNobodyIsLetInWhileTheAPIServerFails(t *testing.T) {
	base := newFixture(t)
	base.addUnits("n1", "a")
	// The access reviews go through a proxy that can fail them.
	target, err := url.Parse(base.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(base.Config))
	require.NoError(t, err)
	var failing atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failing.Load() {
			http.Error(w, "etcd is gone", http.StatusInternalServerError)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer server.Close()
	base.Config = &rest.Config{Host: server.URL}
	f := newAPIFixture(base)
	token := f.bind("zaroz-view")
	get := func() int { return f.call(token, http.MethodGet, "/units/a", "") }

	failing.Store(true)
	assert.Equal(t, http.StatusServiceUnavailable, get())
	failing.Store(false)
	assert.Equal(t, http.StatusOK, get(), "a failure is not cached as a refusal")

	f.Health.Set(errors.New("the probe failed"))
	assert.Equal(t, http.StatusServiceUnavailable, get(), "in an outage, even with a cached permission")
	f.Health.Set(nil)
	assert.Equal(t, http.StatusOK, get())

	failing.Store(true)
	f.clock.Step(2 * grantTime)
	assert.Equal(t, http.StatusServiceUnavailable, get(), "a failure does not extend a permission")
}
