package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
)

func TestFatalProbe(t *testing.T) {
	event := func(container, reason, message string) corev1.Event {
		return corev1.Event{InvolvedObject: corev1.ObjectReference{FieldPath: "spec.containers{" + container + "}"}, Reason: reason, Message: message}
	}
	kill, startup := event("server", "Killing", "Stopping container server"), event("server", "Unhealthy", "Startup probe failed: refused")
	liveness := event("server", "Unhealthy", "Liveness probe errored and resulted in unknown state")
	for name, c := range map[string]struct {
		events []corev1.Event
		want   string
	}{
		"never started":            {[]corev1.Event{startup, kill}, "startup"},
		"started slowly, and hung": {[]corev1.Event{startup, liveness, kill}, "liveness"},
		"recovered, and exited":    {[]corev1.Event{liveness}, ""},
		"another was killed":       {[]corev1.Event{liveness, event("logs", "Killing", "Stopping container logs")}, ""},
		"another was unhealthy":    {[]corev1.Event{event("logs", "Unhealthy", "Liveness probe failed"), kill}, ""},
	} {
		assert.Equal(t, c.want, fatalProbe(c.events, "server"), name)
	}
}

func TestAnOrdinaryExitListsNoEvents(t *testing.T) {
	// It has no Cluster, so a list would panic.
	kills, pod := &probeKills{recent: cache.NewExpiring()}, &corev1.Pod{}
	kills.watching.Store(true)
	pod.Annotations = map[string]string{api.ContainerAnnotation: "server"}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "server", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}}
	assert.Empty(t, kills.of(t.Context(), pod))
}
