// Package bpftest has the helpers that the tests of lb and players share. They need root.
package bpftest

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Timeout bounds every wait. Only a failing test reaches it.
const Timeout = 30 * time.Second

// NewBpffs returns the path of a BPF file system that is mounted nowhere, and ends with the test.
func NewBpffs(t testing.TB) string {
	config, err := unix.Fsopen("bpf", unix.FSOPEN_CLOEXEC)
	require.NoError(t, err)
	defer unix.Close(config)
	require.NoError(t, unix.FsconfigCreate(config))
	mount, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = unix.Close(mount) })
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), mount)
}

// Nft runs nftables commands in the calling thread's network namespace.
func Nft(rules string) error {
	if out, err := exec.Command("nft", rules).CombinedOutput(); err != nil {
		return fmt.Errorf("nft: %w: %s", err, out)
	}
	return nil
}

// Sysctl sets a value under /proc/sys/net in the calling thread's network namespace.
func Sysctl(name, value string) error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) }

// IPNet converts a prefix for the netlink library. It keeps the address's host bits.
func IPNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}
