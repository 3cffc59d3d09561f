package unit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/record"
)

// syncPorts tells the table of public ports what else has ports of the node.
//
// No unit may use the table until that is known, and until each unit that has lost its checkpoint, as in a reboot, has
// got its numbers back. So the first call that can do both also opens the table.
func (m *Manager) syncPorts(pods map[types.UID]*record.PodInfo) {
	reports := m.reports.Load()
	if reports == nil || !m.config.Routes.Synced() {
		return
	}
	claims := ports.Claims{}
	maps.Copy(claims, m.config.Routes.NodePorts())
	for _, info := range pods {
		for _, claim := range info.Claims {
			claims[claim] = "a pod's hostPort"
		}
	}
	// A unit that waits for room is not among these owners, but keeps trying by itself.
	for _, owner := range m.config.Ports.SetClaims(claims) {
		if u := m.get(types.UID(owner)); u != nil {
			u.changed.Notify()
		}
	}
	if !m.portsOpen.Load() {
		for _, report := range *reports {
			m.restorePorts(report)
		}
		*reports = nil
		m.portsOpen.Store(true)
		for _, u := range m.all() {
			u.changed.Notify()
		}
	}
}

// readReports fetches what this node has last reported on those of its first pods that have public ports, and that
// the checkpoint lacks.
func (m *Manager) readReports(ctx context.Context, pods []*record.PodInfo) {
	reports := make([]api.Report, len(pods))
	var reads sync.WaitGroup
	for i, pod := range pods {
		if u := m.get(pod.UID); len(pod.PublicPorts) > 0 && (u == nil || !locked(u, &u.active)) {
			reads.Go(func() { reports[i] = m.config.Kube.LastReport(ctx, pod.Namespace, pod.Name) })
		}
	}
	if reads.Wait(); ctx.Err() == nil {
		m.reports.Store(&reports)
		m.changed.Notify()
	}
}

// restorePorts gives a report's numbers back to its pod. If that has ended they rest, so that a request unit finds
// them free for its next pod.
func (m *Manager) restorePorts(report api.Report) {
	for _, e := range report.PublicEndpoints {
		m.config.Ports.Rest(uint16(e.Port))
	}
	u := m.get(report.PodUID)
	if u == nil {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	// A unit whose pod has ended may have been removed already, and would never release the numbers.
	if pod := u.rec.Pod; !u.active && !pod.Gone && !pod.Ended {
		u.rec.RestorePorts(report.PublicEndpoints)
		u.Ports.Restore(string(u.uid), u.rec.PortRequest().Ports)
	}
}

// assignPorts gives the pod the public ports that it asks for. earlier are those of the unit's last pod, if any.
func (u *unit) assignPorts(earlier []api.PublicEndpoint) {
	rec := u.Record()
	if !u.portsOpen.Load() || len(rec.Pod.PublicPorts)+len(rec.Public) == 0 && rec.PortFault == "" {
		return
	}
	request := rec.PortRequest()
	request.Started, request.Prefer = u.published, map[string]uint16{}
	for _, e := range earlier {
		request.Prefer[e.Name] = uint16(e.Port)
	}
	result := ports.Result{Fault: "the node has no address for public endpoints; its Events say why"}
	if u.Routes.PublicHost() != "" || len(rec.Public) > 0 || len(request.Ports) == 0 {
		result = u.Ports.Assign(string(u.uid), request)
	}
	u.warnOf("NoPublicPort", result.Fault)
	u.warnOf("PublicPortMoved", result.Moved)
	if public := rec.PublicPorts(result); !slices.Equal(public, rec.Public) || result.Fault != rec.PortFault {
		u.update(func(r *record.Record) { r.Public, r.PortFault = public, result.Fault })
	}
}

// warnOf is Warn for a message that may be empty.
func (u *unit) warnOf(reason, message string) {
	var err error
	if message != "" {
		err = errors.New(message)
	}
	u.Warn(reason, "", err)
}

// publish shows the unit's directory to the kubelet, which lets the pod's containers start. It does nothing until
// all public ports are in the files.
func (u *unit) publish() error {
	u.mu.Lock()
	wanted := len(u.rec.Pod.PublicPorts)
	complete := wanted == 0 || len(u.rec.Public) == wanted && u.rec.PortFault == "" && !u.behind
	u.mu.Unlock()
	if !complete && !u.published {
		return nil
	}
	err := u.Mounts.Publish(u.uid)
	u.published = u.published || err == nil
	u.csi.notify()
	return err
}
