package node

import (
	"context"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// survivor is what the node still knows of a unit whose checkpoint was lost.
type survivor struct {
	container container
	// inSet is the kernel's word, and mapped says whether it has one.
	inSet, mapped bool
}

// survivor returns nil for a unit that has no directory yet.
func (a *agent) survivor(ctx context.Context, p pod) (*survivor, error) {
	if !a.mounts.published(p.UID) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, runtimeTimeout)
	defer cancel()
	newest, err := a.runtime.newest(ctx)
	if err != nil {
		return nil, err
	}
	// The cluster's facts are about the container that the pod's status names. If that one has ended,
	// they end with it in the usual way.
	s := &survivor{container: container{ID: p.ContainerID}}
	s.inSet, s.mapped = a.datapath.InSet(string(p.UID))
	if c := newest[containerKey{p.UID, p.Container}]; c.GetState() == cri.ContainerState_CONTAINER_RUNNING && (p.ContainerID == "" || c.GetId() == p.ContainerID) {
		s.container = container{ID: c.GetId(), Created: time.Unix(0, c.GetCreatedAt()), State: running}
		s.container.Addrs, _, err = a.runtime.inspect(ctx, c)
	}
	return s, err
}

// recover takes back from the Unit's status what the node has forgotten.
//
// After a reboot the directory and the process are gone, and only what outlives a container returns.
// A survivor's directory is still there, so only its checkpoint was lost and its signals return too.
// The status may lag behind them, but the datapath does not.
func (r *record) recover(status api.Report, s *survivor) {
	if status.PodUID != r.Pod.UID {
		status = api.Report{Accepting: true}
	}
	r.Drain, r.Signals.Shutdown = status.DrainReason, status.Shutdown
	if s == nil {
		return
	}
	r.Container, r.Pledge.Container = s.container, s.container.ID
	r.Signals.Ready = s.inSet || status.Ready || r.Pod.GateOpen
	r.Signals.Full = !s.inSet && (!status.Accepting || s.mapped && r.outOfSet() == "")
	r.Signals.Activity = unitdir.Activity(status.Activity)
	if status.ActivitySince != nil {
		r.Signals.ActivitySince = status.ActivitySince.In(time.UTC)
	}
	// Nothing records whether it ever said busy. Assuming so costs a longer drain, never a match.
	r.Signals.SaidBusy = true
}
