package platform

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/platform/cluster"
)

// agent answers offers and backfills in the background, by the real agent's rules. Of a Unit's status it writes only
// the match, so a test decides what else the controller gets to know.
type agent struct {
	f    *fixture
	wake notify.Notifier

	mu         sync.Mutex
	records    map[types.UID]*record.Record
	ended      []api.Allocation // those whose end the watch has shown
	host       string
	declines   int                 // how many more offers it declines
	mute       bool                // it writes no Unit
	silentNode string              // it serves no unit of this node
	accepted   map[string][]string // the units that have accepted each id
	declined   []string
}

// startAgent accepts every offer that it can after the first few, which it declines.
func (f *fixture) startAgent(declines int) *agent {
	a := &agent{f: f, wake: notify.New(), records: map[types.UID]*record.Record{}, declines: declines, accepted: map[string][]string{}}
	ctx, cancel := context.WithCancel(f.ctx)
	stop := f.Units.Notify(cluster.IndexKey{Index: cluster.ByWorkload, Key: f.key("arena")}, a.wake)
	var before api.AllocationList
	require.NoError(f.t, f.admin.List(ctx, &before))
	changes, err := testenv.Client(f.t).Watch(ctx, &api.AllocationList{}, &client.ListOptions{Namespace: f.namespace, Raw: &metav1.ListOptions{ResourceVersion: before.ResourceVersion}})
	require.NoError(f.t, err)
	var running sync.WaitGroup
	f.t.Cleanup(func() {
		stop()
		cancel()
		running.Wait()
	})
	running.Go(func() {
		for event := range changes.ResultChan() {
			if al, ok := event.Object.(*api.Allocation); ok && al.Status.End != nil {
				a.mu.Lock()
				a.ended = append(a.ended, *al)
				a.mu.Unlock()
			}
			a.wake.Notify()
		}
	})
	running.Go(func() {
		for ok := true; ok; ok = a.wake.Wait(ctx, 0) {
			// After a conflict, the change that caused it wakes this loop again.
			if err := a.round(ctx); ctx.Err() == nil && !cluster.IsStale(err) {
				assert.NoError(f.t, err)
			} else {
				a.wake.Notify()
			}
		}
	})
	return a
}

func (a *agent) round(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all api.AllocationList
	if err := a.f.admin.List(ctx, &all); err != nil {
		return err
	}
	all.Items = append(all.Items, a.ended...)
	for _, u := range a.f.Units.By(cluster.ByWorkload, a.f.key("arena")) {
		var offers []*api.Allocation
		for i, al := range all.Items {
			if c := al.Spec.Candidate; c != nil && c.Node != "" && c.PodUID == u.Status.PodUID {
				offers = append(offers, &all.Items[i])
			}
		}
		if u.Status.WatchesAllocations && u.Status.Node != a.silentNode {
			if err := a.serve(ctx, u, offers); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *agent) recordOf(u *api.Unit) *record.Record {
	uid := u.Status.PodUID
	if a.records[uid] == nil {
		a.records[uid] = &record.Record{
			Pod:           record.Pod{UID: uid, Name: u.Name, ContainerID: "c1", ContainersReady: true},
			Container:     record.Container{ID: "c1", State: record.Running},
			PendingAccept: record.PendingAccept{Container: "c1"},
		}
	}
	return a.records[uid]
}

func (a *agent) serve(ctx context.Context, old *api.Unit, offers []*api.Allocation) error {
	r, now := a.recordOf(old), a.f.clock.FakeClock.Now()
	_ = r.ApplySpec(old) // The store has no user data.
	r.ApplyRules()
	_ = r.ApplyAllocations(offers, now) // Bad user data shows in the answer.
	r.ApplyRules()
	u := old.DeepCopy()
	u.Status.Allocation, u.Status.Allocations = r.Answer, r.Generation
	if !a.mute && !equality.Semantic.DeepEqual(u, old) {
		if err := a.f.admin.Status().Patch(ctx, u.DeepCopy(), client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
	}
	for _, before := range offers {
		al, answering := before.DeepCopy(), r.Offered() && r.Has(before)
		if al.Status = r.AllocationStatus(before, a.host, now); answering {
			al.Status = r.AnswerOffer(before, a.host, a.declines > 0, now)
		}
		if equality.Semantic.DeepEqual(al, before) {
			continue
		}
		if err := a.f.admin.Status().Patch(ctx, al, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		if answering && al.Pending() {
			a.declines, a.declined = a.declines-1, append(a.declined, u.Name)
		} else if answering {
			a.accepted[al.ID()] = append(a.accepted[al.ID()], u.Name)
		}
	}
	return nil
}

// change changes what the node knows of a unit, and returns the result.
func (a *agent) change(unit string, change func(*record.Record)) record.Record {
	u := a.f.unit(unit)
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.wake.Notify()
	r := a.recordOf(u)
	change(r)
	r.ApplyRules()
	return *r
}

// roster returns what a unit's user-data.json would hold.
func (a *agent) roster(unit string) string {
	r := a.change(unit, func(*record.Record) {})
	return string(r.View("").UserData)
}

func (a *agent) setMute(mute bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mute = mute
	a.wake.Notify()
}

func (a *agent) answers() (accepted map[string][]string, declined []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.accepted), slices.Clone(a.declined)
}
