package unit

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// Config holds all that the units need from the rest of the agent.
type Config struct {
	// StateDir holds the checkpoint. ClusterDomain ends each unit's DNS name.
	StateDir, ClusterDomain string

	Kube  *kube.Client
	Dirs  *unitdir.Watcher
	Ports *ports.Table
	// Datapath is an lb.Datapath.
	Datapath interface {
		SetUnit(lb.Unit) error
		DeleteUnit(id string) error
		InSet(id string) (inSet, known bool)
		Prune() error
	}
	// Players is a players.Monitor.
	Players interface {
		Watch(players.Pod) error
		Count(id string) players.Count
		Forget(id string) error
		Prune(keep func(id string) bool) error
	}
	// Mounts is a mounts.Root.
	Mounts interface {
		Create(types.UID) error
		Home(types.UID) string
		Publish(types.UID) error
		Published(types.UID) bool
		Remove(types.UID) error
		Prune(keep func(types.UID) bool) error
	}
	// Containers is a cri.Watcher.
	Containers interface {
		Find(ctx context.Context, pod types.UID, name string) (record.Container, error)
		Poll()
	}
	// Routes is a routes.Syncer.
	Routes interface {
		PublicHost() string
		NodePorts() ports.Claims
		Synced() bool
	}
	// CSI is the Fault of a csi.Driver, or nil if the agent runs none.
	CSI func() error

	SignalDuration prometheus.Observer
	Log            *slog.Logger
}
