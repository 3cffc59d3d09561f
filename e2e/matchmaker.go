//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// Matchmaker calls the HTTPS API with a service account's token, and trusts only the published CA. It checks each
// answer against the OpenAPI document. To change a field, copy the value.
type Matchmaker struct {
	Namespace, Token string
	// Replica, 0 or 1, is the controller that gets the calls.
	Replica int

	t       testing.TB
	clients []*http.Client
}

// Reply is an answer of the API. Which fields are set depends on the call.
type Reply struct {
	Status int         `json:"-"`
	Header http.Header `json:"-"`
	Body   string      `json:"-"`

	Error, Message string
	ID             string
	Generation     int64
	Unit           struct {
		Key             string
		PublicEndpoints []api.PublicEndpoint `json:"public_endpoints"`
	}
	Phase api.Phase

	Reason, Key, Continue string
	Revision              int64
	Joined                bool
	UserData              json.RawMessage `json:"user_data"`
	Items                 []Reply
}

// Matchmaker creates a service account with the given cluster roles in this namespace, and returns a client that uses
// it. By default the account has both of Zaroz's roles.
func (ns *Namespace) Matchmaker(roles ...string) Matchmaker {
	ns.t.Helper()
	if roles == nil {
		roles = []string{"zaroz-matchmaker", "zaroz-unit-manager"}
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "matchmaker-"}}
	ns.Create(account)
	for _, role := range roles {
		ns.Create(&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "matchmaker-"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: account.Name}},
		})
		ns.awaitPermission(account.Name, permissionOf[role])
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}} // The token must outlast a soak.
	require.NoError(ns.t, Kube.SubResource("token").Create(ns.t.Context(), account, token))
	m := Matchmaker{Namespace: ns.Name, Token: token.Status.Token, t: ns.t}

	var ca corev1.ConfigMap
	controllers, roots := ns.Controllers(), x509.NewCertPool()
	require.NoError(ns.t, Kube.Get(ns.t.Context(), client.ObjectKey{Namespace: SystemNamespace, Name: "zaroz-api-ca"}, &ca))
	require.True(ns.t, roots.AppendCertsFromPEM([]byte(ca.Data["ca.crt"])))
	for _, pod := range controllers {
		transport := &http.Transport{
			TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
			DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return ControlPlane.DialContext(ctx, network, netip.AddrPortFrom(pod.Addr(IPv4), 8443).String())
			},
		}
		ns.t.Cleanup(transport.CloseIdleConnections)
		m.clients = append(m.clients, &http.Client{Transport: transport})
	}
	Eventually(ns.t, func(c *assert.CollectT) {
		for replica := range controllers {
			reply, err := m.Via(replica).Try(ns.t.Context(), http.MethodGet, "/units/none", "")
			require.NoError(c, err)
			assert.Equal(c, http.StatusNotFound, reply.Status)
		}
	}, "both replicas serve the account") // A pod that was killed stays Ready until its kubelet reports that.
	return m
}

// permissionOf names, for each of our cluster roles, something that it allows and the other does not.
var permissionOf = map[string]authorizationv1.ResourceAttributes{
	"zaroz-matchmaker":   {Verb: "create", Resource: "allocations"},
	"zaroz-unit-manager": {Verb: "delete", Resource: "units"},
}

// awaitPermission waits until the API server's authorizer has seen a new role binding.
func (ns *Namespace) awaitPermission(account string, to authorizationv1.ResourceAttributes) {
	ns.t.Helper()
	to.Namespace, to.Group = ns.Name, "zaroz.dev"
	Eventually(ns.t, func(c *assert.CollectT) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + ns.Name + ":" + account, ResourceAttributes: &to,
		}}
		require.NoError(c, Kube.Create(ns.t.Context(), review))
		assert.True(c, review.Status.Allowed)
	}, "%s may %s %s", account, to.Verb, to.Resource)
}

// Via returns a matchmaker that calls replica n modulo 2.
func (m Matchmaker) Via(n int) Matchmaker {
	m.Replica = n % 2
	return m
}

// Try makes a call, and may be used from any goroutine. path is the part of the URL after the namespace.
func (m Matchmaker) Try(ctx context.Context, method, path, body string) (reply Reply, err error) {
	url := "https://zaroz-api.zaroz-system.svc/v1/namespaces/" + m.Namespace + path
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	if m.Token != "" {
		request.Header.Set("Authorization", "Bearer "+m.Token)
	}
	response, err := m.clients[m.Replica].Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, err
	}
	reply = Reply{Status: response.StatusCode, Header: response.Header, Body: string(content)}
	if !runsRelease {
		assert.NoError(m.t, checkAgainstOpenAPI(request, response.StatusCode, content), "%s %s: %s", method, path, content)
	}
	if len(content) > 0 {
		err = json.Unmarshal(content, &reply)
	}
	return reply, err
}

// Call is like Try, but ends the test unless the answer has the given status.
func (m Matchmaker) Call(status int, method, path, body string) Reply {
	m.t.Helper()
	reply, err := m.Try(m.t.Context(), method, path, body)
	require.NoError(m.t, err)
	require.Equal(m.t, status, reply.Status, "%s %s: %s", method, path, reply.Body)
	return reply
}

// Allocate allocates a unit of the workload "arena", and waits for one if none is free. more holds further JSON fields
// of the request, each with a comma before it.
func (m Matchmaker) Allocate(id, more string) Reply {
	m.t.Helper()
	return m.Call(http.StatusOK, http.MethodPost, "/workloads/arena/allocations?wait=60", fmt.Sprintf(`{"id": %q%s}`, id, more))
}
