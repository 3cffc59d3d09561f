package workload

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/platform/cluster"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestProbeKillsAreLearntFromAWatch(t *testing.T) {
	// It has no Client, so a list for one pod would panic.
	kills := &probeKills{Cluster: &cluster.Cluster{Config: testenv.Config(t)}, recent: cache.NewExpiring()}
	require.NoError(t, kills.watch().Start(t.Context(), nil))
	require.Eventually(t, kills.watching.Load, time.Minute, 10*time.Millisecond)

	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.Namespace(t), UID: "pod-1"}}
	for _, container := range []string{"logs", "server"} {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}},
		})
	}
	require.NoError(t, testenv.Client(t).Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "kill"}, Reason: "Killing",
		InvolvedObject: corev1.ObjectReference{Namespace: pod.Namespace, UID: pod.UID}, Message: "Container server failed startup probe",
	}))
	pod.Annotations = map[string]string{api.ContainerAnnotation: "server"}
	require.Eventually(t, func() bool { return kills.of(t.Context(), pod) == "container server failed its startup probe" }, time.Minute, 10*time.Millisecond)
	pod.Annotations[api.ContainerAnnotation] = "logs"
	assert.Empty(t, kills.of(t.Context(), pod))
}
