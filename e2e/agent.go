//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

// Agent returns the pod of the node's agent. It ends the test if there is not exactly one, as during an upgrade.
func (n Node) Agent(t testing.TB) *Pod {
	t.Helper()
	pods := n.agentPods(t.Context(), t)
	require.Equal(t, 1, len(pods), "agents on %s", n.Name())
	return &Pod{Pod: &pods[0], t: t}
}

func (n Node) agentPods(ctx context.Context, t require.TestingT) []corev1.Pod {
	var pods corev1.PodList
	require.NoError(t, Kube.List(ctx, &pods, client.InNamespace(SystemNamespace),
		client.MatchingLabels{api.PartLabel: api.AgentName}, client.MatchingFields{"spec.nodeName": n.Name()}))
	return pods.Items
}

// Debug fetches a path from the agent's debug socket, such as /stats.
func (n Node) Debug(t require.TestingT, path string) string {
	status, body, err := callSocket(n.Path("/run/zaroz/state/debug.sock"), http.MethodGet, path, "")
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, status, body)
	return body
}

// Stats returns the datapath's counters and table sizes.
func (n Node) Stats(t require.TestingT) (stats lb.Stats) {
	require.NoError(t, json.Unmarshal([]byte(n.Debug(t, "/stats")), &stats))
	return stats
}

// MapEntries dumps one of the node's maps, as bpftool formats it. It finds the map by its pin, because the nodes
// share one kernel and their maps have the same names.
func (n Node) MapEntries(t require.TestingT, name string) (entries []json.RawMessage) {
	// Without --json, an entry that is deleted during the dump leaves a line of text in the output.
	out, err := script("node", n.String(), "sh", "-c", "bpftool --json map dump pinned /sys/fs/bpf/zaroz/*/"+name)
	require.NoError(t, err)
	var dumped []struct{ Formatted json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(out), &dumped), out)
	for _, entry := range dumped {
		if entry.Formatted != nil {
			entries = append(entries, entry.Formatted)
		}
	}
	return entries
}

func callSocket(socket, method, path, body string) (status int, answer string, err error) {
	web := http.Client{Timeout: 2 * WaitTimeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}
	request, err := http.NewRequest(method, "http://unit"+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := web.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, "", fmt.Errorf("read the answer to %s %s: %w", method, path, err)
	}
	return response.StatusCode, string(content), nil
}
