package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// ErrUnreachable is the cause of a context that InContact has ended.
var ErrUnreachable = errors.New("the Kubernetes API server does not answer")

// patience is how long the API server may be silent. Callers are promised an answer within five seconds.
const patience = 4 * time.Second

// contact is the present stretch of time in which the API server answers, or the last one.
type contact struct {
	mu      sync.Mutex
	stretch context.Context
	end     context.CancelFunc
}

func (c *contact) current() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stretch
}

func (c *contact) restore() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stretch != nil {
		if c.stretch.Err() == nil {
			return
		}
		slog.Info("the API server answers again")
	}
	c.stretch, c.end = context.WithCancel(context.Background())
}

func (c *contact) lose() {
	c.mu.Lock()
	defer c.mu.Unlock()
	slog.Warn("the API server does not answer")
	c.end()
}

// probe reads an object rather than a health endpoint, so that a server without its etcd counts as away.
func (c *Cluster) probe(ctx context.Context) {
	silence := time.AfterFunc(patience, c.contact.lose)
	defer silence.Stop()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, err := c.leases.Leases(c.Namespace).Get(ctx, api.ControllerName, metav1.GetOptions{})
		if client.IgnoreNotFound(err) == nil {
			silence.Reset(patience)
			c.contact.restore()
		}
	}, 500*time.Millisecond)
}

// Reachable says whether the API server has answered lately.
func (c *Cluster) Reachable() bool { return c.contact.current().Err() == nil }

// InContact returns a context that ends with ErrUnreachable once the API server has been silent for four
// seconds, be it refusing, cut off or frozen.
func (c *Cluster) InContact(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.contact.current(), func() { cancel(ErrUnreachable) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
