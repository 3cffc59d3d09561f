package csi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/unitdir"
)

func TestVolumeIsTheUnitsPublicFolderAlone(t *testing.T) {
	n := newNode(t)
	n.startAgent()
	n.addUnit("a", "unit a")
	n.addUnit("b", "unit b")
	a, b := n.request("a"), n.request("b")
	b.Readonly = true
	require.NoError(t, n.publish(a))
	require.NoError(t, n.publish(b))

	entries, err := os.ReadDir(a.TargetPath)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	assert.Equal(t, "unit a", n.read(a.TargetPath, "unit.json"))
	assert.Equal(t, "unit b", n.read(b.TargetPath, "unit.json"))
	require.NoError(t, os.WriteFile(filepath.Join(a.TargetPath, "signal"), []byte("false"), 0o644))
	assert.Equal(t, "false", n.read(n.Mounts.Home("a"), unitdir.Public, "signal"))
	assert.ErrorIs(t, os.WriteFile(filepath.Join(a.TargetPath, "huge"), make([]byte, 64<<20), 0o644), unix.ENOSPC)
	assert.ErrorIs(t, os.WriteFile(filepath.Join(b.TargetPath, "signal"), nil, 0o644), unix.EROFS)
	var fs unix.Statfs_t
	require.NoError(t, unix.Statfs(a.TargetPath, &fs))
	const flags = unix.ST_NOSUID | unix.ST_NODEV | unix.ST_NOEXEC
	assert.EqualValues(t, flags, fs.Flags&flags)

	other := n.request("of-another-driver").TargetPath
	require.NoError(t, os.Mkdir(other, 0o750))
	require.NoError(t, unix.Mount("secrets", other, "tmpfs", 0, ""))
	users, err := Users(os.Getpid())
	require.NoError(t, err)
	assert.ElementsMatch(t, []types.UID{"a", "b"}, users)

	require.NoError(t, n.unpublish(a))
	assert.NoDirExists(t, a.TargetPath)
	assert.Equal(t, "unit a", n.read(n.Mounts.Home("a"), unitdir.Public, "unit.json"), "the directory is the unit's to remove")
	assert.Equal(t, "unit b", n.read(b.TargetPath, "unit.json"))
}

func TestAgentIsKilledBetweenAnyTwoCalls(t *testing.T) {
	n := newNode(t)
	stop := n.startAgent()
	restart := func() {
		stop(unix.SIGKILL)
		stop = n.startAgent()
	}
	request := n.request("a")

	interrupted := n.publishInBackground("a")
	restart()
	require.Equal(t, codes.Unavailable, status.Code(<-interrupted))
	waiting := n.publishInBackground("a")
	require.NoDirExists(t, request.TargetPath, "the container would start on an empty folder")
	n.addUnit("a", "first")
	require.NoError(t, <-waiting)

	for range 2 {
		restart()
		require.Equal(t, "first", n.read(request.TargetPath, "unit.json"))
		require.NoError(t, n.publish(request))
		require.Equal(t, 1, n.mountsAt(request.TargetPath))
	}
	// The unit goes when its pod has ended, which may be before the kubelet calls.
	require.NoError(t, n.Mounts.Remove("a"))
	for range 2 {
		restart()
		require.NoError(t, n.unpublish(request))
		require.Zero(t, n.mountsAt(request.TargetPath))
		require.NoDirExists(t, request.TargetPath)
	}
	require.NoError(t, os.RemoveAll(filepath.Join(n.Kubelet.pods(), "a")))
	require.NoError(t, n.unpublish(request))
}

func TestCallsAfterAReboot(t *testing.T) {
	n := newNode(t)
	n.startAgent()
	// The mount points are on the disk, and all else is gone.
	ended, live := n.request("ended"), n.request("live")
	require.NoError(t, os.Mkdir(ended.TargetPath, 0o755))
	require.NoError(t, os.Mkdir(live.TargetPath, 0o755))

	require.NoError(t, n.unpublish(ended))
	assert.NoDirExists(t, ended.TargetPath)
	n.addUnit("live", "again")
	require.NoError(t, n.publish(live))
	assert.Equal(t, "again", n.read(live.TargetPath, "unit.json"))
}

// After a reboot, a final code would leave such a pod in Terminating for good.
func TestFailedPublishLeavesTheKubeletAbleToUnpublish(t *testing.T) {
	n := newNode(t)
	n.startAgent()
	require.NoError(t, n.Mounts.Create("broken"))
	require.NoError(t, n.Mounts.Publish("broken"))
	for pod, cause := range map[types.UID]string{"refused": "label the namespace", "broken": "no such file"} {
		request := n.request(pod)
		err := n.publish(request)
		assert.Equal(t, codes.Unavailable, status.Code(err), pod)
		assert.ErrorContains(t, err, cause)
		assert.NoError(t, n.unpublish(request))
	}
}

func TestRepeatedCallsLeaveOneMountOfThePresentDirectory(t *testing.T) {
	n := newNode(t)
	n.startAgent()
	request := n.request("a")
	for _, content := range []string{"first", "second"} {
		require.NoError(t, n.Mounts.Remove("a"))
		n.addUnit("a", content)
		var calls errgroup.Group
		for range 20 {
			calls.Go(func() error { return n.publish(request) })
		}
		require.NoError(t, calls.Wait())
		assert.Equal(t, content, n.read(request.TargetPath, "unit.json"))
		assert.Equal(t, 1, n.mountsAt(request.TargetPath))
	}
}

func TestKubeletKnowsItsFolderByAnotherName(t *testing.T) {
	n := newNode(t)
	n.startAgent()
	n.addUnit("a", "unit a")
	request := n.request("a")
	target := request.TargetPath
	request.TargetPath = strings.Replace(target, string(n.Kubelet), "/data/pods/kubelet", 1)
	require.NoError(t, n.publish(request))
	assert.Equal(t, 1, n.mountsAt(target))
	require.NoError(t, n.unpublish(request))
	assert.Zero(t, n.mountsAt(target))
}

func TestBadRequestsSayWhatToDo(t *testing.T) {
	n := newNode(t)
	n.startAgent()
	n.addUnit("a", "unit a")
	n.addUnit("b", "unit b")
	type request = *spec.NodePublishVolumeRequest
	for name, c := range map[string]struct {
		change func(request)
		code   codes.Code
		text   string
	}{
		"another pod's UID": {func(r request) { r.VolumeContext["csi.storage.k8s.io/pod.uid"] = "b" }, codes.InvalidArgument, "podInfoOnMount"},
		"no pod":            {func(r request) { r.VolumeContext = nil }, codes.InvalidArgument, "podInfoOnMount"},
		"a PV":              {func(r request) { r.VolumeContext["csi.storage.k8s.io/ephemeral"] = "false" }, codes.InvalidArgument, "among the pod's volumes"},
		"attributes":        {func(r request) { r.VolumeContext["pod"] = "b" }, codes.InvalidArgument, `remove "pod"`},
		"a block device":    {func(r request) { r.VolumeCapability = nil }, codes.InvalidArgument, "not for a mount"},
		"another folder":    {func(r request) { r.TargetPath = n.dir }, codes.InvalidArgument, "not that of a pod's CSI volume"},
		"a way out":         {func(r request) { r.TargetPath = strings.Replace(r.TargetPath, "/a/", "/../", 1) }, codes.InvalidArgument, "not that of"},
		"another kubelet":   {func(r request) { require.NoError(t, os.Remove(filepath.Dir(r.TargetPath))) }, codes.FailedPrecondition, "--kubelet-dir"},
		"too large":         {func(r request) { r.Secrets = map[string]string{"s": strings.Repeat("x", 1<<20)} }, codes.ResourceExhausted, "larger than max"},
	} {
		r := n.request("a")
		target := r.TargetPath
		c.change(r)
		err := n.publish(r)
		assert.Equal(t, c.code, status.Code(err), name)
		assert.ErrorContains(t, err, c.text, name)
		assert.NoDirExists(t, target, name)
	}

	assert.Equal(t, codes.InvalidArgument, status.Code(n.unpublish(&spec.NodePublishVolumeRequest{TargetPath: n.Mounts.Home("a")})))
	assert.Equal(t, "unit a", n.read(n.Mounts.Home("a"), unitdir.Public, "unit.json"))
}
