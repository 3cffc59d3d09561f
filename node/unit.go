package node

import (
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// retryInterval is the pause after a failure that no event will cure.
const retryInterval = time.Second

// unit keeps one record in force.
type unit struct {
	agent *agent
	uid   types.UID
	log   *slog.Logger
	// changed wakes the unit's goroutine.
	changed bell
	// podBytes is the size of the pod's object.
	podBytes atomic.Int64

	mu  sync.Mutex
	rec record
	// active is false until the record is complete, and again once the unit has been removed. Changes
	// then go no further than the record.
	active bool
	saved  record
	dir    *unitdir.Dir
	// behind is set while the datapath, the checkpoint or the files lag the record.
	behind bool
	// warned is the last warning on each subject.
	warned   map[string]string
	warnings *rate.Limiter
}

func newUnit(a *agent, rec record) *unit {
	return &unit{
		agent: a, uid: rec.Pod.UID, rec: rec, changed: newBell(), warned: map[string]string{},
		warnings: rate.NewLimiter(rate.Every(10*time.Second), 20),
		log:      a.Log.With("unit", rec.Pod.Namespace+"/"+rec.Pod.Name),
	}
}

func (u *unit) snapshot() record {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.rec
}

// directory returns nil until the unit's directory is served.
func (u *unit) directory() *unitdir.Dir {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.dir
}

// update changes the record and puts it in force. What fails is tried again by the unit's goroutine.
func (u *unit) update(change func(*record)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	change(&u.rec)
	u.rec.settle()
	u.show(u.commit())
	u.changed.ring()
}

// applySignals is like update, but tells the program of a failure. The signals stay in force as far as
// they got, so that a node whose /run is full does not open a full unit again.
func (u *unit) applySignals(s unitdir.Signals) error {
	defer prometheus.NewTimer(u.agent.metrics.signals).ObserveDuration()
	u.mu.Lock()
	defer u.mu.Unlock()
	defer u.changed.ring()
	drain, wasReady := u.rec.Drain, u.rec.Signals.Ready
	u.rec.Signals = s
	u.rec.settle()
	err := u.commit()
	if err != nil || u.behind || u.rec.Drain != drain {
		u.show(err)
	}
	if s.Ready && !wasReady && !u.rec.running() {
		u.agent.containersChanged.ring() // a quick program speaks before the runtime has been asked
	}
	return err
}

// commit writes the datapath first: that is what players wait for.
func (u *unit) commit() error {
	if !u.active {
		return nil
	}
	if err := u.agent.datapath.SetUnit(u.rec.backend()); err != nil {
		return fmt.Errorf("update the datapath: %w", err)
	}
	if reflect.DeepEqual(&u.rec, &u.saved) {
		return nil
	}
	if err := u.agent.units.shelf.save(string(u.uid), u.rec); err != nil {
		return err
	}
	u.saved = u.rec
	return nil
}

// show writes the files unless the commit failed: a program must not read what a crash could take back.
func (u *unit) show(committed error) {
	err := committed
	if err == nil && u.dir != nil {
		err = u.dir.SetView(u.rec.view(u.agent.routes.publicHost()))
	}
	u.warnLocked("UpdateFailed", "", err)
	u.behind = err != nil
}

// catchUp repeats a failed update, and says whether the unit still lags.
func (u *unit) catchUp() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.behind {
		u.show(u.commit())
	}
	return u.behind
}

// reportOf is the record's report, less what the node has failed to put in force. The caller holds the lock.
func (u *unit) reportOf(rec *record, players *int32) api.Report {
	report := rec.report(u.agent.Node, u.agent.routes.publicHost(), players)
	// The notice is written only once it is in the checkpoint, and SIGTERM may follow its confirmation.
	if u.saved.Drain == "" {
		report.DrainReason = ""
	}
	if u.behind {
		report.Fault = "its map entry, checkpoint or files cannot be written; the pod's Events have the error"
	}
	return report
}

// warn logs err and puts it in an Event on the pod, once for as long as it stays the same. A nil err
// says that the fault on that subject is over.
func (u *unit) warn(reason, subject string, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.warnLocked(reason, subject, err)
}

func (u *unit) warnLocked(reason, subject string, err error) {
	key := reason + subject
	if err == nil {
		delete(u.warned, key)
		return
	}
	message := err.Error()
	if subject != "" {
		message = subject + ": " + message
	}
	if u.warned[key] == message || !u.warnings.Allow() {
		return
	}
	u.warned[key] = message
	u.log.Warn(reason, "error", message)
	p := u.rec.Pod
	ref := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID}
	u.agent.cluster.events.Event(ref, corev1.EventTypeWarning, reason, message)
}

// hearPod takes a new version of the pod.
func (u *unit) hearPod(s *sighting) {
	for annotation, err := range s.faults {
		u.warn("BadAnnotation", annotation+" is ignored", err)
	}
	u.podBytes.Store(int64(s.bytes))
	u.update(func(r *record) { r.Pod = s.over(r.Pod) })
	if rec := u.snapshot(); s.ContainerID != "" && (s.ContainerID != rec.Container.ID || s.ContainersReady && !rec.running()) {
		u.agent.containersChanged.ring() // the polling for this unit may have backed off
	}
}

// hearReach takes the start or the end of an outage.
func (u *unit) hearReach() {
	u.update(func(r *record) {
		ok := u.agent.cluster.reach.ok()
		r.Container.Unreported = r.Container.Unreported || !ok && r.Container.ID != r.Pod.ContainerID
		if u.dir != nil {
			u.dir.SetReachable(ok)
		}
	})
}

// assignPorts follows the pod's wishes for public ports, and says whether any is still without one.
func (u *unit) assignPorts(had []api.PublicEndpoint) bool {
	rec := u.snapshot()
	ports, err := u.agent.ports.assign(u.uid, rec.Pod.PublicPorts, rec.Public, had)
	u.warn("NoPublicPort", "", err)
	if !reflect.DeepEqual(ports, rec.Public) {
		u.update(func(r *record) { r.Public = ports })
	}
	return err != nil
}
