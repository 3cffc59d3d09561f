package mounts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// CheckHost fails, with a remedy, unless the agent sees the node's processes and its mounts under dir reach the node.
func CheckHost(dir string) error {
	if os.Getpid() == 1 {
		return errors.New("the agent cannot see the node's processes; set hostPID: true on its pod")
	}
	return CheckShared(dir)
}

// CheckShared fails, with a remedy, unless the agent's mounts under dir reach the node.
func CheckShared(dir string) error {
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	table, err := self.MountInfo()
	if err != nil {
		return err
	}
	for _, m := range slices.Backward(table) {
		if _, shared := m.OptionalFields["shared"]; m.MountPoint == dir && shared {
			return nil
		}
	}
	return fmt.Errorf("mounts under %s would not reach the kubelet; give the agent that hostPath with "+
		"mountPropagation: Bidirectional, and run `mount --make-rshared /` on the node", dir)
}

// CgroupRoot returns the cgroup v2 hierarchy in dir, which is the node's /sys/fs/cgroup.
func CgroupRoot(dir string) (string, error) {
	for _, path := range []string{dir, filepath.Join(dir, "unified")} {
		var fs unix.Statfs_t
		if unix.Statfs(path, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC {
			return path, nil
		}
	}
	return "", fmt.Errorf("the socket hooks need cgroup v2, and %s has none; boot the node with "+
		"systemd.unified_cgroup_hierarchy=1, or leave clients in the cluster to kube-proxy with --socket-hooks=false", dir)
}
