package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/unitdir"
)

// Config is what an agent is told.
type Config struct {
	// Node is the node that the agent serves. Namespace and Pod name the agent's own pod.
	Node, Namespace, Pod string
	ClusterDomain        string
	// Dir holds units/ and state/. It is the node's /run/zaroz.
	Dir string
	// RuntimeSockets are paths on the node. The first that speaks CRI is used.
	RuntimeSockets []string
	// CgroupDir is where the node's /sys/fs/cgroup is mounted.
	CgroupDir   string
	SocketHooks bool
	// MetricsAddress serves /metrics and /healthz, unless it is empty.
	MetricsAddress string
	// Datapath needs neither CgroupRoot nor Log.
	Datapath lb.Config
	Log      *slog.Logger
}

func (c Config) stateDir() string { return filepath.Join(c.Dir, "state") }

func (c Config) playersDir() string { return filepath.Join(c.Datapath.PinDir, "players") }

// agent is the parts that serve a node, for as long as it holds the node's lock.
type agent struct {
	Config
	cluster  *cluster
	runtime  *containerRuntime
	datapath *lb.Datapath
	players  *players.Monitor
	watcher  *unitdir.Watcher
	mounts   mounts
	ports    *portBook
	units    *roster
	routes   *routes
	metrics  metrics

	processes         processes
	containersChanged bell
}

// serve runs until ctx ends or a successor asks for the node.
func serve(ctx context.Context, c Config, runtime *containerRuntime) (err error) {
	ctx, stepDown := context.WithCancel(ctx)
	defer stepDown()
	a := &agent{
		Config: c, runtime: runtime, mounts: mounts(c.Dir), metrics: newMetrics(),
		ports:     newPortBook(lb.PublicPortMin, lb.PublicPortMax),
		processes: processes{byContainer: map[string]process{}}, containersChanged: newBell(),
	}
	if a.cluster, err = connect(ctx, c.Node); err != nil {
		return err
	}
	defer a.cluster.dialer.CloseAll()
	if err := a.mounts.prepare(); err != nil {
		return fmt.Errorf("prepare %s: %w", c.Dir, err)
	}

	c.Datapath.Log = c.Log
	if c.SocketHooks {
		if c.Datapath.CgroupRoot, err = findCgroupRoot(c.CgroupDir); err != nil {
			return err
		}
	}
	if a.datapath, err = lb.Open(c.Datapath); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.datapath.Close()) }()
	if a.players, err = players.Open(players.Config{PinDir: c.playersDir(), Log: c.Log}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.players.Close()) }()
	if a.watcher, err = unitdir.NewWatcher(c.Log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.watcher.Close()) }()

	if a.routes, err = restoreRoutes(a); err != nil {
		return err
	}
	if a.units, err = restoreRoster(a); err != nil {
		return err
	}
	if err := a.datapath.Attach(); err != nil {
		return err
	}
	if err := c.markServing(); err != nil {
		return err
	}
	a.Log.Info("serving the node", "node", c.Node, "units", len(a.units.all()), "services", len(a.routes.services))

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.serveDebug(ctx, stepDown) })
	group.Go(func() error { return a.datapath.Run(ctx) })
	group.Go(func() error {
		return a.players.Run(ctx, func(id string) {
			if u := a.units.get(types.UID(id)); u != nil {
				u.changed.ring()
			}
		})
	})
	for _, loop := range []func(context.Context){a.units.run, a.routes.run, a.followContainers, a.probeAPI, a.announce, a.serveMetrics} {
		group.Go(func() error { loop(ctx); return nil })
	}
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
