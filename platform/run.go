package platform

import (
	"context"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/disruption"
	"zaroz.dev/zaroz/platform/endpoints"
	"zaroz.dev/zaroz/platform/httpapi"
	"zaroz.dev/zaroz/platform/pki"
	"zaroz.dev/zaroz/platform/workload"
)

// Options are the controller's settings.
type Options struct {
	// Namespace is where Zaroz is installed.
	Namespace string
	// Identity tells this replica from the others. It should stay the same across a restart.
	Identity string
	// HealthAddress serves /healthz, /readyz and /metrics.
	HealthAddress string
	// APIAddress serves the HTTPS API.
	APIAddress string
	// APINames are host names or addresses for its certificate, beyond the Service's.
	APINames []string
	// CertificateFile, if set, keeps that certificate across a restart.
	CertificateFile string
	// RelayShieldTimeout is how long a node that only relays is shielded from autoscalers.
	RelayShieldTimeout time.Duration
}

// Run works until ctx ends. Neither an outage nor a lost lease makes it return.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	klog.SetSlogLogger(slog.Default())

	// The stores keep running after ctx ends, because a request that is cut short needs them to withdraw its offer.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	c, err := cluster.New(watching, config, options.Namespace, clock.RealClock{})
	if err != nil {
		return err
	}
	allocator := allocation.New(c)
	server, err := httpapi.New(c, allocator)
	if err != nil {
		return err
	}
	certificate := &pki.Certificate{Client: c.Client, Health: c.Health, Namespace: c.Namespace, ExtraNames: options.APINames, File: options.CertificateFile}
	c.Watch(watching)
	go c.Probe(watching)
	go certificate.Run(watching)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHealth(ctx, options.HealthAddress, c, allocator, certificate.Ready) })
	group.Go(func() error { return server.Serve(ctx, options.APIAddress, certificate.Get) })
	group.Go(func() error {
		return c.Lead(ctx, options.Identity, func() []cluster.Loop { return leaderLoops(c, allocator, options) })
	})
	return group.Wait()
}

func leaderLoops(c *cluster.Cluster, allocator *allocation.Allocator, options Options) []cluster.Loop {
	return []cluster.Loop{
		endpoints.Slices(c), endpoints.Relays(c, options.RelayShieldTimeout),
		workload.Pools(c, workload.CountsInterval), workload.Units(c), workload.MissingDrivers(c),
		allocator.Loop(), allocator.Releases(), newTimings(c).loop(),
		disruption.Drift(c), disruption.SpotWarnings(c),
		faultLoop(c, c.Workloads, func(w *api.Workload) string { return w.Fault }),
		faultLoop(c, c.Units, func(u *api.Unit) string { return u.Fault }),
		faultLoop(c, c.Allocations, func(a *api.Allocation) string { return a.Fault }),
	}
}
