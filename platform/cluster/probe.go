package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/apihealth"
)

// maxSilence is how long the API server may fail to answer. Callers are promised a 503 within five seconds.
const maxSilence = 4 * time.Second

// Probe keeps Health current. It reads an object rather than a health endpoint, so that a server without its
// etcd counts as unreachable.
func (c *Cluster) Probe(ctx context.Context) {
	silence := time.AfterFunc(maxSilence, func() { c.Health.Set(apihealth.ErrUnreachable) })
	defer silence.Stop()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, err := c.leases.Leases(c.Namespace).Get(ctx, api.ControllerName, metav1.GetOptions{})
		if client.IgnoreNotFound(err) == nil {
			silence.Reset(maxSilence)
			c.Health.Set(nil)
		}
	}, 500*time.Millisecond)
}
