package unit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/node/record"
)

func TestOnlyAnEmptyUnitsVolumeLetsItsNodeGo(t *testing.T) {
	for _, owner := range []string{"ReplicaSet", "StatefulSet"} {
		t.Run(owner, func(t *testing.T) {
			n := newEmptyNode(t)
			n.pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: owner, Name: "arena", UID: "owner", Controller: new(true)}}
			n.pod.Annotations = map[string]string{record.LocalVolumesAnnotation: "cache"}
			n.start()
			await := func(want string) {
				n.eventually(func(c *assert.CollectT) {
					var pod corev1.Pod
					require.NoError(c, n.cluster.Get(n.Context(), client.ObjectKeyFromObject(n.pod), &pod))
					assert.Equal(c, want, pod.Annotations[record.LocalVolumesAnnotation])
				})
			}
			await("cache,zaroz,zaroz.dev/while-empty")
			n.signal("busy", "")
			await("cache")
			n.signal("idle", "")
			await("cache,zaroz,zaroz.dev/while-empty")
		})
	}
}

func TestSandboxIsNamedInAnEvent(t *testing.T) {
	n := newNode(t)
	n.showContainer(record.Container{ID: "c2", Created: time.Now(), State: record.Running, Inspected: true, Sandbox: "gVisor"})
	n.awaitEvent(n.pod, "Sandboxed", "runs under gVisor")
}
