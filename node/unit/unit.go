package unit

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/checkpoint"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// retryInterval is the pause after a failure that no event will cure.
const retryInterval = time.Second

// unit owns one record, and applies each change to it.
type unit struct {
	*Config
	checkpoint  checkpoint.Dir[record.Record]
	uid         types.UID
	name        types.NamespacedName
	log         *slog.Logger
	changed     notify.Notifier   // wakes the unit's loop
	portsOpen   *atomic.Bool      // the Manager's
	objects     *kube.Units       // the Manager's
	allocations *kube.Allocations // the Manager's
	csi         *csiGate          // the Manager's
	// published says that the kubelet can see the unit's directory. Only the unit's loop uses it.
	published bool

	mu       sync.Mutex
	rec      record.Record
	saved    record.Record // what the checkpoint holds
	podBytes int
	dir      *unitdir.Dir // nil until the unit's directory is served
	// active is false until the record is complete, and again once the unit has been removed. Changes then go no
	// further than the record.
	active bool
	// behind is set while the datapath, the checkpoint or the files lag behind the record.
	behind bool
	// shown and shownID are the token and the id of the match in the files.
	shown, shownID string
	warned         map[string]string // the last warning on each subject
	warnings       *rate.Limiter
}

func (m *Manager) newUnit(rec record.Record) *unit {
	name := types.NamespacedName{Namespace: rec.Pod.Namespace, Name: rec.Pod.Name}
	return &unit{
		Config: &m.config, checkpoint: m.checkpoint, uid: rec.Pod.UID, rec: rec, changed: notify.New(),
		name: name, portsOpen: &m.portsOpen, objects: m.objects, allocations: m.allocations, csi: &m.csi,
		log:    m.config.Log.With("unit", name.String()),
		warned: map[string]string{}, warnings: rate.NewLimiter(rate.Every(10*time.Second), 20),
	}
}

// locked reads a field of the unit under its lock.
func locked[T any](u *unit, field *T) T {
	u.mu.Lock()
	defer u.mu.Unlock()
	return *field
}

// Record returns a snapshot.
func (u *unit) Record() record.Record { return locked(u, &u.rec) }

func (u *unit) directory() *unitdir.Dir { return locked(u, &u.dir) }

// Warn logs err and puts it in an Event on the pod, once for as long as it stays the same. A nil err says that
// the fault on that subject is over.
func (u *unit) Warn(reason, subject string, err error) {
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
	u.Kube.Events.Event(ref, corev1.EventTypeWarning, reason, message)
}
