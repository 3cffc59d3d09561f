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

// countPlayers returns nil where there may be players that the node does not see. What the players mean for the
// unit's activity goes into its record, and into the snapshot rec.
func (u *unit) countPlayers(rec *record.Record) *int32 {
	if !rec.Running() {
		return new(int32(0))
	}
	count, now, before := record.Count(u.Players.Count(string(u.uid))), u.Kube.Now(), rec.Traffic
	if rec.ObserveTraffic(count, now); rec.Traffic != before {
		u.update(func(r *record.Record) { r.ObserveTraffic(count, now) })
	}
	return rec.Players(count)
}
