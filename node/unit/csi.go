package unit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/record"
)

var (
	errNoDriver = errors.New("the agent on this node runs no CSI driver, so the pod can neither start nor finish: " + api.InstallCSI)
	errUnlisted = errors.New("the agent has yet to read the cluster; see that it reaches the API server")
)

// csiGate decides which pods with the CSI volume become units, and wakes the driver's calls that wait for them.
type csiGate struct {
	// driver is Config.CSI.
	driver func() error
	// allowed holds the names of the namespaces that have the label. It and pods are nil until they have been listed.
	allowed atomic.Pointer[[]string]
	pods    atomic.Pointer[map[types.UID]*record.PodInfo]

	mu      sync.Mutex
	changed chan struct{}
}

// next returns a channel that the next call of notify closes.
func (g *csiGate) next() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.changed == nil {
		g.changed = make(chan struct{})
	}
	return g.changed
}

func (g *csiGate) notify() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}

func (g *csiGate) setPods(pods map[types.UID]*record.PodInfo) {
	g.pods.Store(&pods)
	g.notify()
}

// check says why a pod with the CSI volume cannot become a unit now.
func (g *csiGate) check(pod record.Pod) error {
	switch allowed := g.allowed.Load(); {
	case pod.Refusal != "":
		return errors.New(pod.Refusal)
	case g.driver == nil:
		return errNoDriver
	case allowed == nil:
		return errUnlisted
	case !slices.Contains(*allowed, pod.Namespace):
		return errors.New("the namespace does not allow units: " + api.AllowUnits(pod.Namespace))
	}
	return g.driver()
}

// followNamespaces keeps the gate's namespaces current until ctx ends.
func (m *Manager) followNamespaces(ctx context.Context) {
	client, changed := m.config.Kube, notify.New()
	nameIfAllowed := func(ns *corev1.Namespace) string {
		if api.AllowsUnits(ns) {
			return ns.Name
		}
		return ""
	}
	cache := kube.NewCache(client, client.Core.Namespaces(), metav1.ListOptions{LabelSelector: api.UnitsLabel}, nameIfAllowed, changed)
	m.running.Go(func() { cache.Run(ctx) })
	for changed.Wait(ctx, 0) {
		m.csi.allowed.Store(new(slices.Collect(maps.Values(cache.Snapshot()))))
		m.wakeAll()
	}
}

// admit reports whether a unit may begin, and puts the cause in an Event if not. One that has begun is never put out.
func (u *unit) admit(pod record.Pod) bool {
	if !pod.CSI || u.published {
		return true
	}
	err := u.csi.check(pod)
	if !errors.Is(err, errUnlisted) {
		u.Warn(api.VolumeRefusedEvent, "", err)
	}
	return err == nil
}

// AwaitDirectory is a csi.Await.
func (m *Manager) AwaitDirectory(ctx context.Context, uid types.UID) error {
	for seen := false; ; {
		changed := m.csi.next()
		if m.config.Mounts.Published(uid) {
			return nil
		}
		var pod *record.PodInfo
		if pods := m.csi.pods.Load(); pods != nil {
			pod = (*pods)[uid]
		}
		switch {
		case pod == nil && !seen:
		case pod == nil || pod.Ended || pod.Terminating != "":
			return errors.New("the pod has ended, or is being deleted") // The kubelet cannot finish it while this call waits.
		case !pod.CSI:
			return fmt.Errorf("the pod is no unit: mount the volume of the driver %s in one of its containers", api.CSIDriver)
		case pod.Refusal != "":
			return errors.New(pod.Refusal)
		}
		select {
		case <-changed:
			seen = pod != nil
		case <-ctx.Done():
			if pod == nil {
				return errUnlisted
			}
			return cmp.Or(m.csi.check(pod.Pod), errors.New("the pod's directory is not ready; its Events from "+api.AgentName+" say why"))
		}
	}
}
