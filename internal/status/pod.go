package status

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// containerTrouble is the kubelet's word on why a container does not run, if it has more to say than
// that it is starting.
func containerTrouble(pod *corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended, waiting := c.State.Terminated, c.State.Waiting
		if waiting != nil && waiting.Reason == "CrashLoopBackOff" {
			ended = c.LastTerminationState.Terminated
		}
		switch {
		case ended != nil && (ended.ExitCode != 0 || waiting != nil):
			return fmt.Sprintf("container %s exited with code %d (%s)", c.Name, ended.ExitCode, ended.Reason)
		case waiting != nil && waiting.Message != "":
			return fmt.Sprintf("container %s waits with %s: %s", c.Name, waiting.Reason, waiting.Message)
		}
	}
	return pod.Status.Message
}

// sentence joins our words to the cluster's, which may be missing or span lines.
func sentence(ours, theirs string) string {
	if theirs == "" {
		return ours + "."
	}
	return ours + ": " + strings.TrimSuffix(strings.Join(strings.Fields(theirs), " "), ".") + "."
}
