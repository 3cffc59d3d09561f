package unit

import (
	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/record"
)

// onPod takes a new version of the pod.
func (u *unit) onPod(info *record.PodInfo) {
	for annotation, err := range info.Errors {
		u.Warn("BadAnnotation", annotation+" is ignored", err)
	}
	u.update(func(r *record.Record) { r.Pod, u.podBytes = info.Update(r.Pod), info.Bytes })
	rec := u.Record()
	if info.CSI && info.Refusal == "" && u.CSI == nil {
		u.Warn(api.VolumeRefusedEvent, "", errNoDriver)
	}
	u.Warn("BadPassthrough", "", info.PassthroughErr)
	if info.PortPolicy != rec.Pod.PortPolicy && info.Errors[api.PortPolicyAnnotation] == nil {
		u.warnOf("BadAnnotation", api.PortPolicyAnnotation+" has changed, and only a new pod gets the new policy")
	}
	if id := rec.Pod.ContainerID; id != "" && (id != rec.Container.ID || rec.Pod.ContainersReady && !rec.Running()) {
		u.Containers.Poll() // The polling for this unit may have backed off.
	}
}

// applyHealth takes in whether the API server is reachable. Call it inside update.
func (u *unit) applyHealth(r *record.Record) {
	reachable := u.Kube.Health.Reachable()
	r.Container.Unreported = r.Container.Unreported || !reachable && r.Container.ID != r.Pod.ContainerID
	if u.dir != nil {
		u.dir.SetReachable(reachable)
	}
}

// OnObject takes a new version of the Unit object, which may be nil or another pod's.
func (u *unit) OnObject(object *api.Unit) (ours bool, err error) {
	rec := u.Record()
	if !rec.Pod.HasUnit(object) {
		return false, nil
	}
	if rec.AcceptedInUnit(object) {
		if err := u.directory().ClearActivity(rec.PendingAccept.At); err != nil {
			return true, err
		}
	}
	// A conditional drain is judged by the players of this instant.
	if rec.Pod.ByTraffic {
		u.countPlayers(&rec)
	}
	u.update(func(*record.Record) { u.applySpec(object) })
	return true, nil
}

// applySpec needs the caller to hold the lock.
func (u *unit) applySpec(object *api.Unit) {
	u.warnLocked("BadAnnotation", "the Unit's metadata.labels is ignored", u.rec.CheckUnitLabels(object))
	u.warnLocked("BadUserData", "the Unit's user data is ignored", u.rec.ApplySpec(object))
}

// State returns what the cluster is to be told. The players are counted after the snapshot, so a unit that is
// reported as draining and quiet was quiet after its notice.
func (u *unit) State() kube.State {
	rec := u.Record()
	players := u.countPlayers(&rec)
	u.mu.Lock()
	defer u.mu.Unlock()
	return kube.State{Record: rec, Status: u.status(&rec, players), Host: u.Routes.PublicHost(), PodBytes: u.podBytes}
}

// status is the record's report, less what the node has failed to apply. The caller holds the lock.
func (u *unit) status(rec *record.Record, players *int32) api.Report {
	report := rec.Report(u.Kube.Node, u.Routes.PublicHost(), players)
	// SIGTERM may follow this confirmation, and the program gets its notice only once the checkpoint has it.
	if u.saved.Drain == "" {
		report.DrainReason = ""
	}
	if u.behind {
		report.Fault = "its map entry, checkpoint or files cannot be written; the pod's Events have the error"
	}
	if rec.Allocated() {
		report.Allocation = new(*rec.Answer)
		report.Allocation.Undelivered = u.behind && u.shown != rec.Answer.Token
	}
	return report
}
