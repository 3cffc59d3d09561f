//go:build full

package platform

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/internal/testenv/programtest"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/record"
)

// lobby is a running examples/matchmaker.
type lobby struct {
	matchmaker
	*programtest.Program
	agent   *agent
	address string
}

type ticket struct {
	Match, Address string
	Players        []string
}

// startLobby's flags come last, so they win.
func startLobby(t *testing.T, units []string, flags ...string) lobby {
	m, agent := newMatchmaker(t, units...)
	agent.mu.Lock()
	agent.host = "192.0.2.1"
	agent.mu.Unlock()
	for i, unit := range units {
		agent.change(unit, func(r *record.Record) {
			r.Pod.PublicPorts = []lb.Port{{Name: "game", Protocol: lb.UDP}}
			r.RestorePorts([]api.PublicEndpoint{{Name: "game", Port: int32(20000 + i)}})
		})
	}
	zaroz, ca := m.listen()
	m.publishCA(ca)
	config := testenv.Config(t)
	require.NoError(t, rest.LoadTLSFiles(config))
	account := m.writeFiles(map[string][]byte{"namespace": []byte(m.namespace), "token": []byte(m.token), "ca.crt": config.CAData})
	binary := filepath.Join(account, "matchmaker")
	m.execute(".", "go", "build", "-o", binary, "../examples/matchmaker")
	command := []string{binary, "-listen=127.0.0.1:0", "-workload=arena", "-size=3", "-account=" + account, "-kubernetes=" + config.Host, "-zaroz=" + zaroz}
	program := programtest.Start(t, append(command, flags...)...)
	return lobby{m, program, agent, program.Expect("listening address=")}
}

// publishCA does as the controller and its manifest do, for this fixture's matchmaker.
func (m matchmaker) publishCA(ca []byte) {
	admin := testenv.Client(m.t)
	system := metav1.ObjectMeta{Namespace: "zaroz-system", Name: "zaroz-api-ca"}
	require.NoError(m.t, client.IgnoreAlreadyExists(admin.Create(m.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: system.Namespace}})))
	require.NoError(m.t, client.IgnoreNotFound(admin.Delete(m.ctx, &corev1.ConfigMap{ObjectMeta: system})))
	require.NoError(m.t, admin.Create(m.ctx, &corev1.ConfigMap{ObjectMeta: system, Data: map[string]string{"ca.crt": string(ca)}}))
	for _, object := range testenv.Template(m.t, "controller/user-roles.yaml") {
		if object.GetNamespace() == system.Namespace {
			require.NoError(m.t, client.IgnoreAlreadyExists(admin.Create(m.ctx, object)))
		}
	}
	config := rest.AnonymousClientConfig(testenv.Config(m.t))
	config.BearerToken = m.token
	reader := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(system.Namespace)
	m.await("the matchmaker may read the CA", func() bool {
		_, err := reader.Get(m.ctx, system.Name, metav1.GetOptions{})
		return err == nil
	})
}

func (l lobby) ask(status int, path, player string) (answer ticket) {
	l.t.Helper()
	response, err := http.PostForm("http://"+l.address+path, url.Values{"player": {player}})
	require.NoError(l.t, err)
	defer response.Body.Close()
	require.Equal(l.t, status, response.StatusCode)
	if status == http.StatusOK {
		require.NoError(l.t, json.NewDecoder(response.Body).Decode(&answer))
	}
	return answer
}

func (l lobby) join(player string) ticket { return l.ask(http.StatusOK, "/join", player) }

func (l lobby) unitOf(match ticket) string {
	return l.must(200, "GET /allocations/"+match.Match, "").Unit.Key
}

// awaitGone runs the controller until a match has no Allocation.
func (l lobby) awaitGone(match ticket) {
	l.await("the Allocation has gone", func() bool {
		l.converge()
		return !slices.ContainsFunc(l.allocations(), func(al api.Allocation) bool { return al.ID() == match.Match })
	})
}

// awaitEnd waits until the matchmaker has heard how a match ended.
func (l lobby) awaitEnd(match ticket, reason api.EndReason) {
	l.awaitGone(match)
	l.Expect("match=" + match.Match + " reason=" + string(reason))
}

func TestExampleMatchmakerBackfills(t *testing.T) {
	l := startLobby(t, []string{"a", "b", "c"})
	l.ask(http.StatusBadRequest, "/join", " ")
	first := l.join("ana")
	unit := l.unitOf(first)
	assert.Equal(t, ticket{first.Match, first.Address, []string{"ana", "bo"}}, l.join("bo"))
	assert.Equal(t, []string{"ana", "bo"}, l.join(" bo ").Players, "a repeat takes no second seat")

	// Somebody else takes the last seat, between the matchmaker's read and its write. On the same replica, that
	// call would wait for its turn.
	rival := l.onNewReplica()
	l.before(http.MethodPatch, "/allocations/", func() {
		rival.must(200, "PUT /allocations/"+first.Match+"/user-data", `{"players": ["ana", "bo", "cy"]}`)
	})
	second := l.join("dee")
	assert.Equal(t, []string{"dee"}, second.Players)
	assert.NotEqual(t, first.Address, second.Address)
	assert.JSONEq(t, `{"players": ["ana", "bo", "cy"]}`, l.agent.roster(unit))

	l.ask(http.StatusNoContent, "/leave", "ana")
	assert.Equal(t, first.Match, l.join("eve").Match)
	assert.JSONEq(t, `{"players": ["bo", "cy", "eve"]}`, l.agent.roster(unit))

	l.agent.change(l.unitOf(second), fill)
	assert.Equal(t, []string{"flo"}, l.join("flo").Players, "the unit's word counts, though the roster has room")
	l.ask(http.StatusNoContent, "/leave", "dee")
	l.must(404, "GET /allocations/"+second.Match, "")
}

func TestExampleMatchmakerRestartsOnlyAMatchThatWasCutShort(t *testing.T) {
	l := startLobby(t, []string{"a", "b", "c", "d"})
	l.join("ana")
	match := l.join("bo")
	exit := func(code string) func(unit string) {
		return func(unit string) {
			l.agent.change(unit, func(r *record.Record) { r.Container.State = record.Exited })
			status := "status: {containerStatuses: [{name: server, lastState: {terminated: {exitCode: " + code + ", containerID: 'containerd://c1'}}}]}"
			require.NoError(t, l.admin.Status().Patch(l.ctx, &corev1.Pod{ObjectMeta: l.meta(unit)}, mergePatch(status)))
		}
	}
	for reason, cut := range map[api.EndReason]func(unit string){
		api.EndFailed: exit("3"),
		api.EndLost: func(unit string) {
			require.NoError(t, l.admin.Delete(l.ctx, &corev1.Pod{ObjectMeta: l.meta(unit)}, client.GracePeriodSeconds(0)))
		},
	} {
		cut(l.unitOf(match))
		l.awaitEnd(match, reason)
		again := l.join("bo")
		assert.NotEqual(t, match.Address, again.Address, reason)
		assert.Equal(t, again, l.join("ana"), reason)
		assert.JSONEq(t, `{"players": ["ana", "bo"]}`, l.agent.roster(l.unitOf(again)), reason)
		match = again
	}

	exit("0")(l.unitOf(match))
	l.awaitEnd(match, api.EndExited)
	assert.Equal(t, []string{"bo"}, l.join("bo").Players)
}

func TestExampleMatchmakerReleasesAMatchAfterItsLength(t *testing.T) {
	l := startLobby(t, []string{"a"}, "-length=1ms")
	l.awaitGone(l.join("ana"))
	l.awaitFree("a")
	assert.Equal(t, []string{"bo"}, l.join("bo").Players)
}

func TestExampleMatchmakerHearsOfAnEndThatItsWatchHasMissed(t *testing.T) {
	config := rest.AnonymousClientConfig(testenv.Config(t))
	target, err := url.Parse(config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(t, err)
	var cutOff atomic.Bool
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cutOff.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(link.Close)
	l := startLobby(t, []string{"a"}, "-kubernetes="+link.URL)
	match := l.join("ana")

	cutOff.Store(true)
	link.CloseClientConnections()
	l.Expect("watch the allocations")
	l.must(204, "DELETE /allocations/"+match.Match, "")
	l.awaitGone(match)
	cutOff.Store(false)
	l.awaitEnd(match, api.EndReleased)
}
