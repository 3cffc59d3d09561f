//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Host makes sockets that behave like those of a program somewhere in or around the cluster. It resolves no names. See
// also Node.Host and Pod.Host.
type Host struct {
	socket func(family, kind int) (fd int, err error)
	inside bool
}

// These hosts are not Kubernetes nodes.
var (
	// Client is on the nodes' switch, at 198.18.0.100 and 2001:db8:18::100.
	Client = outsideHost("client")
	// Far is behind two routers. The link between them has an MTU of 1280, and verifies checksums.
	Far = outsideHost("far")
	// ControlPlane reaches the API server and every pod's own address.
	ControlPlane = outsideHost("cp")
)

// namespaceOf returns the name that `ip netns` knows a host by.
func namespaceOf(host string) string { return cmp.Or(os.Getenv("CLUSTER_NAME"), "zaroz") + "-" + host }

func outsideHost(name string) Host {
	path := "/run/netns/" + namespaceOf(name)
	return Host{socket: func(family, kind int) (int, error) { return socketIn(path, family, kind) }}
}

func socketIn(path string, family, kind int) (int, error) {
	target, err := netns.GetFromPath(path)
	if err != nil {
		return 0, fmt.Errorf("open %s: %w", path, err)
	}
	defer target.Close()
	runtime.LockOSThread()
	home, err := netns.Get()
	if err != nil {
		return 0, fmt.Errorf("open our network namespace: %w", err)
	}
	defer home.Close()
	if err := netns.Set(target); err != nil {
		return 0, fmt.Errorf("enter %s: %w", path, err)
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err := netns.Set(home); err != nil {
		return 0, fmt.Errorf("leave %s: %w", path, err) // The thread stays locked, so no other goroutine gets it.
	}
	runtime.UnlockOSThread()
	return fd, err
}

// control replaces the socket that package net has just made, and not yet used, with one that the host made.
func (h Host) control(network, _ string, conn syscall.RawConn) error {
	family, kind := unix.AF_INET, unix.SOCK_STREAM
	if strings.HasSuffix(network, "6") {
		family = unix.AF_INET6
	}
	if strings.HasPrefix(network, "udp") {
		kind = unix.SOCK_DGRAM
	}
	theirs, err := h.socket(family, kind)
	if err != nil {
		return err
	}
	defer unix.Close(theirs)
	controlErr := conn.Control(func(ours uintptr) { err = unix.Dup3(theirs, int(ours), unix.O_CLOEXEC) })
	return errors.Join(controlErr, err)
}

// DialContext works like that of net.Dialer, for TCP and UDP.
func (h Host) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Control: h.control}).DialContext(ctx, network, address)
}

// ListenConfig makes listening and unconnected sockets.
func (h Host) ListenConfig() *net.ListenConfig {
	config := &net.ListenConfig{Control: h.control}
	config.SetMultipathTCP(false)
	return config
}

func noProxy(*http.Request) (*url.URL, error) { return nil, nil }
