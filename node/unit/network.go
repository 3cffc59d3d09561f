package unit

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/node/record"
)

// watchPlayers has the pod's players counted, if it has a network of its own that the node's kernel can see into.
// It returns false if it is to be called again.
func (u *unit) watchPlayers() (ok bool) {
	rec := u.Record()
	if !rec.Running() || rec.Container.PID == 0 || rec.Pod.HostNetwork || rec.Pod.Sandboxed {
		return true
	}
	err := u.Players.Watch(players.Pod{
		ID: string(u.uid), PID: rec.Container.PID, IgnorePorts: rec.IgnoredPorts(), ProbePorts: rec.Pod.ProbePorts,
		QuietAfter: rec.Pod.Linger(),
	})
	// A process that has just exited cannot be watched, and that is no fault.
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH) {
		u.Warn("PlayersUnseen", "everybody counts as a player until the unit says idle", err)
	}
	return err == nil
}

// countPlayers returns nil where there may be players that the node does not see.
func (u *unit) countPlayers(rec *record.Record) *int32 {
	if !rec.Running() {
		return new(int32(0))
	}
	return rec.Players(u.observePlayers(rec))
}

// observePlayers puts what the players mean for the unit's activity and match into its record, and into the snapshot rec.
func (u *unit) observePlayers(rec *record.Record) record.Count {
	count, now, before := record.Count(u.Players.Count(string(u.uid))), u.Kube.Now(), *rec
	if rec.ObserveTraffic(count, now); rec.Traffic != before.Traffic || rec.Answer != before.Answer {
		u.update(func(r *record.Record) { r.ObserveTraffic(count, now) })
	}
	return count
}
