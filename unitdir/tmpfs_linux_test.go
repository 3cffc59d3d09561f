package unitdir

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// tmpfs is a file system like the one that the agent gives a unit.
func tmpfs(t testing.TB) string {
	dir := scratch(t)
	options := fmt.Sprintf("size=%d,nr_inodes=%d,mode=755", MinBytes, MinInodes)
	require.NoError(t, unix.Mount("unit", dir, "tmpfs", unix.MS_NODEV, options), "these tests need root")
	t.Cleanup(func() { require.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}
