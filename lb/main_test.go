package lb

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// testCgroup holds this process. Each node has a threaded cgroup in it.
var testCgroup = os.Getenv("ZAROZ_TEST_CGROUP")

// TestMain runs the tests in a child with a cgroup and a network namespace of its own. Nothing can
// then touch the machine's, and even a crash leaves nothing behind.
func TestMain(m *testing.M) {
	if testCgroup != "" {
		os.Exit(m.Run())
	}
	if err := runChild(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runChild() (err error) {
	mounts, err1 := os.ReadFile("/proc/self/mounts")
	cgroups, err2 := os.ReadFile("/proc/self/cgroup")
	mount := regexp.MustCompile(`(?m)^\S+ (\S+) cgroup2 `).FindSubmatch(mounts)
	own := regexp.MustCompile(`(?m)^0::(.*)$`).FindSubmatch(cgroups)
	if mount == nil || own == nil || os.Geteuid() != 0 {
		return errors.Join(errors.New("these tests need root and a cgroup2 mount"), err1, err2)
	}
	cgroup, err := os.MkdirTemp(filepath.Join(string(mount[1]), string(own[1])), "zaroz-test-")
	if err != nil {
		return err
	}
	defer func() {
		nodes, _ := filepath.Glob(filepath.Join(cgroup, "node-*"))
		for _, dir := range append(nodes, cgroup) {
			err = errors.Join(err, os.Remove(dir))
		}
	}()
	dir, err := os.Open(cgroup)
	if err != nil {
		return err
	}
	defer dir.Close()

	child := exec.Command("/proc/self/exe", os.Args[1:]...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	child.Env = append(os.Environ(), "ZAROZ_TEST_CGROUP="+cgroup)
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET, UseCgroupFD: true, CgroupFD: int(dir.Fd()), Pdeathsig: syscall.SIGKILL,
	}
	return child.Run()
}

func newCgroup(t testing.TB) string {
	dir, err := os.MkdirTemp(testCgroup, "node-")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cgroup.type"), []byte("threaded"), 0))
	return dir
}
