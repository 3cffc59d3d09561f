package node

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/lb"
)

func TestDefaultInotifyLimitIsNamed(t *testing.T) {
	proc := t.TempDir()
	assert.Equal(t, lb.Warn, checkLimits(proc).Result)
	dir := filepath.Join(proc, "sys/fs/inotify")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for limit, want := range map[string]lb.Result{"128": lb.Warn, "1024": lb.OK} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "max_user_instances"), []byte(limit+"\n"), 0o644))
		check := checkLimits(proc)
		assert.Equal(t, want, check.Result)
		assert.Contains(t, check.Detail, "max_user_instances is "+limit)
	}
}

func TestKubeProxyModes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Has("mode") {
			_ = json.NewEncoder(w).Encode(map[string]any{"kubeproxy.config.k8s.io": map[string]string{"mode": query.Get("mode")}})
		}
	}))
	defer server.Close()
	for query, want := range map[string]lb.Result{"?mode=": lb.OK, "?mode=nftables": lb.OK, "?mode=ipvs": lb.Fail, "": lb.Warn} {
		assert.Equal(t, want, checkKubeProxy(t.Context(), server.URL+query).Result, query)
	}
}
