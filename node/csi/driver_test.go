package csi

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/fsnotify/fsnotify"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

func TestDriverIntroducesItself(t *testing.T) {
	n := newNode(t)
	n.startAgent()
	conn := n.dial()
	info, err := registration.NewRegistrationClient(conn).GetInfo(t.Context(), &registration.InfoRequest{})
	require.NoError(t, err)
	assert.Equal(t, []any{"CSIPlugin", "zaroz.dev", "", []string{"1.0.0"}}, []any{info.Type, info.Name, info.Endpoint, info.SupportedVersions})
	plugin, err := spec.NewIdentityClient(conn).GetPluginInfo(t.Context(), &spec.GetPluginInfoRequest{})
	require.NoError(t, err)
	assert.Equal(t, info.Name, plugin.Name)
	node, err := spec.NewNodeClient(conn).NodeGetInfo(t.Context(), &spec.NodeGetInfoRequest{})
	require.NoError(t, err)
	assert.Equal(t, "n1", node.NodeId)
	capabilities, err := spec.NewNodeClient(conn).NodeGetCapabilities(t.Context(), &spec.NodeGetCapabilitiesRequest{})
	require.NoError(t, err, "the kubelet asks before each mount")
	assert.Empty(t, capabilities.Capabilities)
}

func TestAgentThatStepsDownEndsItsCallsAndRemovesItsSocket(t *testing.T) {
	n := newNode(t)
	stop := n.startAgent()
	waiting := n.publishInBackground("a")
	stop(unix.SIGTERM)
	require.Error(t, <-waiting)
	assert.NoFileExists(t, n.Kubelet.Socket())
}

func TestDriverMakesNewSocketsUntilItIsRegistered(t *testing.T) {
	n := newNode(t)
	// The kubelet learns of a driver in this way.
	watcher, err := fsnotify.NewWatcher()
	require.NoError(t, err)
	defer watcher.Close()
	require.NoError(t, watcher.Add(filepath.Dir(n.Kubelet.Socket())))
	awaitNewSocket := func() {
		for event := range watcher.Events {
			if event.Has(fsnotify.Create) {
				return
			}
		}
	}
	answer := func(status *registration.RegistrationStatus) {
		_, err := registration.NewRegistrationClient(n.dial()).NotifyRegistrationStatus(t.Context(), status)
		require.NoError(t, err)
	}
	timers := make(chan chan time.Time, 10)
	n.After = func(time.Duration) <-chan time.Time {
		timer := make(chan time.Time)
		timers <- timer
		return timer
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { n.Driver.Run(ctx, nil) })

	awaitNewSocket()
	require.NoError(t, n.Fault(), "pods get no warning while the kubelet is about to call")
	<-timers <- time.Time{}
	awaitNewSocket()
	require.ErrorContains(t, n.Fault(), "--kubelet-dir")

	<-timers
	answer(&registration.RegistrationStatus{Error: "the API server is down"})
	<-timers <- time.Time{}
	awaitNewSocket()
	require.ErrorContains(t, n.Fault(), "the API server is down")

	timeout := <-timers
	answer(&registration.RegistrationStatus{PluginRegistered: true})
	require.Eventually(t, func() bool { return n.Fault() == nil }, time.Minute, time.Millisecond)
	close(timeout)
	before, err := os.Stat(n.Kubelet.Socket())
	require.NoError(t, err)
	answer(&registration.RegistrationStatus{PluginRegistered: true})
	after, err := os.Stat(n.Kubelet.Socket())
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after), "a registered driver keeps its socket")
}

func TestKubeletDirIsChecked(t *testing.T) {
	n := newNode(t)
	assert.ErrorContains(t, KubeletDir(n.dir).Check(), "give the agent the hostPaths "+n.dir+"/pods and")
	assert.ErrorContains(t, n.Kubelet.Check(), "--root-dir")
	require.NoError(t, os.Mkdir(filepath.Join(n.Kubelet.pods(), "agent"), 0o750))
	assert.ErrorContains(t, n.Kubelet.Check(), "mountPropagation: Bidirectional")
	require.NoError(t, unix.Mount(n.Kubelet.pods(), n.Kubelet.pods(), "", unix.MS_BIND, ""))
	assert.NoError(t, n.Kubelet.Check())
}

func TestKubeletDirAsTyped(t *testing.T) {
	for text, want := range map[string]KubeletDir{"": "", " ": "", "/var/lib/kubelet": "/var/lib/kubelet", ` "/var/lib//kubelet/" `: "/var/lib/kubelet"} {
		got := KubeletDir("/old")
		require.NoError(t, got.Set(text))
		assert.Equal(t, want, got)
	}
	assert.ErrorContains(t, new(KubeletDir).Set("var/lib/kubelet"), "absolute path")
}
