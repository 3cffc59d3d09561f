package view

import (
	"fmt"

	"zaroz.dev/zaroz/api"
)

// WorthKeeping reports whether the logs of a unit that has ended may explain something.
func (u Unit) WorthKeeping() bool {
	run := u.Spec.LastRun
	return !u.Status.Shutdown && (run.Phase == api.PhaseFailed || run.Early && u.Spec.Origin == api.OriginPool)
}

// LogsCommand returns the command that shows the logs of the unit's pod, or "" if that is gone or about to go.
func (u Unit) LogsCommand() string {
	switch {
	case u.Pod == nil || u.Pod.DeletionTimestamp != nil || u.DeletionTimestamp != nil || u.Ended() && !u.WorthKeeping():
		return ""
	case len(u.Pod.Status.ContainerStatuses)+len(u.Pod.Status.InitContainerStatuses) > 1:
		return fmt.Sprintf("kubectl logs -n %s %s --all-containers", u.Namespace, u.Name)
	}
	return fmt.Sprintf("kubectl logs -n %s %s", u.Namespace, u.Name)
}
