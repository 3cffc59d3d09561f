package node

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/checkpoint"
	"zaroz.dev/zaroz/node/cri"
	"zaroz.dev/zaroz/node/csi"
	"zaroz.dev/zaroz/node/handover"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/metrics"
	"zaroz.dev/zaroz/node/mounts"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/routes"
	"zaroz.dev/zaroz/node/unit"
	"zaroz.dev/zaroz/unitdir"
)

// Run serves the node until ctx ends, and leaves all that units and players need in place.
func Run(ctx context.Context, c Config) error {
	if err := c.check(); err != nil {
		return err
	}
	if err := mounts.CheckHost(c.Dir); err != nil {
		return err
	}
	if c.KubeletDir != "" {
		if err := c.KubeletDir.Check(); err != nil {
			return err
		}
	}
	runtime, err := cri.Dial(ctx, c.RuntimeSockets)
	if err != nil {
		return err
	}
	defer func() { _ = runtime.Close() }()
	lock, err := c.handover().TakeOver(ctx, c.Log)
	if err == nil {
		defer func() { _ = lock.Close() }()
	}
	for err == nil && ctx.Err() == nil {
		if err = serve(ctx, c, runtime); err == nil && ctx.Err() == nil {
			c.Log.Info("a newer agent has taken over; standing by")
			err = handover.StandBy(ctx, lock)
		}
	}
	return ignoreCancel(err)
}

// Serving returns nil once this pod has taken the node over. A rollout waits for that before it ends the old
// agent. A probe on a port could not tell the two apart, since they share the node's network.
func Serving(c Config) error {
	if c.handover().Serving() != c.Pod {
		return errors.New("this pod has not taken the node over yet; see its log")
	}
	return nil
}

// serve runs the parts until ctx ends or a successor asks for the node. The caller holds the node's lock.
func serve(ctx context.Context, c Config, runtime *cri.Runtime) (err error) {
	ctx, stepDown := context.WithCancel(ctx)
	defer stepDown()
	config, err := rest.InClusterConfig()
	if err != nil {
		return fmt.Errorf("find the API server: %w", err)
	}
	counters := metrics.New()
	client, err := kube.NewClient(ctx, config, c.Node, counters.Writes, c.Log)
	if err != nil {
		return err
	}
	defer client.CloseConnections()
	if err := mounts.Root(c.Dir).Prepare(); err != nil {
		return fmt.Errorf("prepare %s: %w", c.Dir, err)
	}

	c.Datapath.Log = c.Log
	if c.SocketHooks {
		if c.Datapath.CgroupRoot, err = mounts.CgroupRoot(c.CgroupDir); err != nil {
			return err
		}
	}
	datapath, err := lb.Open(c.Datapath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, datapath.Close()) }()
	monitor, err := players.Open(players.Config{PinDir: c.playersDir(), Log: c.Log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, monitor.Close()) }()
	dirs, err := unitdir.NewWatcher(c.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dirs.Close()) }()

	services, err := routes.Restore(datapath, c.stateDir(), c.Public, c.Log)
	if err != nil {
		return err
	}
	containers := cri.NewWatcher(runtime, c.Log)
	driver := &csi.Driver{Node: c.Node, Kubelet: c.KubeletDir, Mounts: mounts.Root(c.Dir), Log: c.Log}
	var driverFault func() error
	if c.KubeletDir != "" {
		driverFault = driver.Fault
	}
	units, err := unit.Restore(unit.Config{
		StateDir: c.stateDir(), ClusterDomain: c.ClusterDomain,
		Kube: client, Dirs: dirs, Ports: ports.NewTable(c.Public.Range),
		Datapath: datapath, Players: monitor, Mounts: mounts.Root(c.Dir), Containers: containers, Routes: services,
		CSI: driverFault, SignalDuration: counters.Signals, Log: c.Log,
	})
	if err != nil {
		return err
	}
	if err := datapath.Attach(); err != nil {
		return err
	}
	if err := c.handover().MarkServing(c.Pod); err != nil {
		return err
	}
	c.Log.Info("serving the node", "node", c.Node, "units", units.Len())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.serveDebug(ctx, datapath, stepDown) })
	group.Go(func() error { return datapath.Run(ctx) })
	group.Go(func() error { return monitor.Run(ctx, units.OnPlayers) })
	if c.KubeletDir != "" {
		group.Go(func() error { driver.Run(ctx, units.AwaitDirectory); return nil })
	}
	for _, loop := range []func(){
		func() { units.Run(ctx) },
		func() { services.Run(ctx, client, c.Namespace, units.Refresh, units.OnNodePorts) },
		func() {
			if c.NodePortAddresses != nil {
				services.SetNodePortAddresses(c.NodePortAddresses)
			} else {
				services.FollowKubeProxy(ctx, routes.KubeProxyConfigURL)
			}
		},
		func() { containers.Run(ctx, units.Served) },
		func() { client.Probe(ctx, services.Refresh, units.Refresh) },
		func() {
			client.Announce(ctx, c.Namespace, c.Pod, func() (kube.NodeState, error) {
				stats, err := datapath.Stats()
				return kube.NodeState{Relaying: stats.Relayed > 0, Fault: checkpoint.Fault(c.stateDir())}, err
			})
		},
		func() {
			c.serveMetrics(ctx, counters.Handler(metrics.Sources{Units: units.Count, Reachable: client.Health.Reachable, Datapath: datapath.Stats}))
		},
	} {
		group.Go(func() error { loop(); return nil })
	}
	return ignoreCancel(group.Wait())
}

func ignoreCancel(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
