package csi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/mounts"
)

const (
	// registerTimeout is how long the kubelet has to answer a new socket, and registerPause the wait after it has refused.
	registerTimeout = 30 * time.Second
	registerPause   = 2 * time.Second

	// The kubelet makes a connection for each call, and passes on whatever a pod's spec has for its volume.
	maxCalls       = 1024
	maxRequestSize = 32 << 10
)

// Driver serves the kubelet of one node.
type Driver struct {
	Node    string
	Kubelet KubeletDir
	Mounts  mounts.Root
	Log     *slog.Logger

	// After stands in for time.After, if it is set.
	After func(time.Duration) <-chan time.Time

	fault atomic.Pointer[error]
}

// Fault says why the kubelet cannot use the driver. It is nil while a first answer from the kubelet is still due.
func (d *Driver) Fault() error {
	if err := d.fault.Load(); err != nil {
		return *err
	}
	return nil
}

func (d *Driver) setFault(err error) {
	switch {
	case err == nil:
		d.Log.Info("the kubelet has registered the CSI driver")
	case fmt.Sprint(d.Fault()) != err.Error():
		d.Log.Error("the CSI driver is not registered; trying again", "error", err)
	}
	d.fault.Store(&err)
}

// Run serves until ctx ends. When it returns, the socket is gone and no call is under way.
func (d *Driver) Run(ctx context.Context, await Await) {
	server := grpc.NewServer(grpc.WaitForHandlers(true), grpc.MaxRecvMsgSize(maxRequestSize), grpc.ReadBufferSize(0), grpc.WriteBufferSize(0))
	defer server.Stop()
	answers := make(chan error)
	registration.RegisterRegistrationServer(server, &registrar{answers: answers})
	spec.RegisterIdentityServer(server, identity{})
	spec.RegisterNodeServer(server, &volumes{Driver: d, await: await})
	for ctx.Err() == nil {
		if err := d.listen(ctx, server, answers); err != nil {
			d.setFault(fmt.Errorf("make the driver's socket: %w", err))
			notify.Sleep(ctx, registerPause)
		}
	}
}

// listen serves on a new socket for as long as the kubelet may be using it. Not every kubelet repeats a registration
// that has failed, as each does in an outage of the API server, but all begin a new one for a new socket.
func (d *Driver) listen(ctx context.Context, server *grpc.Server, answers <-chan error) error {
	if err := os.RemoveAll(d.Kubelet.Socket()); err != nil {
		return err
	}
	listener, err := net.Listen("unix", d.Kubelet.Socket())
	if err != nil {
		return err
	}
	// This removes the socket too, so the kubelet knows that a mount has not begun, and that pod can end without us.
	defer func() { _ = listener.Close() }()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(netutil.LimitListener(listener, maxCalls)) }()

	after := d.After
	if after == nil {
		after = time.After
	}
	var answer error
	for giveUp := after(registerTimeout); ; {
		select {
		case answer = <-answers:
			if giveUp = nil; answer != nil {
				giveUp = after(registerPause)
			}
			d.setFault(answer)
		case <-giveUp:
			if answer == nil {
				// The kubelet backs off from the socket that a killed agent has left, and a new socket does not end that pause.
				d.setFault(errors.New("no kubelet has called on " + d.Kubelet.Socket() +
					"; if that lasts for more than two minutes, see that --kubelet-dir is the kubelet's --root-dir"))
			}
			return nil
		case err := <-stopped:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}
