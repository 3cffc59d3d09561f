package node

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/node/players"
)

const defaultQuietAfter = time.Minute

// watchable says whether the pod has a network of its own that the node's kernel can see into.
func (p *pod) watchable() bool { return !p.HostNetwork && !p.Sandboxed }

// watchPlayers has the pod watched with its present settings. It reports false if that is to be tried again.
func (u *unit) watchPlayers() bool {
	rec := u.snapshot()
	pid := u.agent.processes.pid(rec.Container.ID)
	if !rec.running() || pid == 0 || !rec.Pod.watchable() {
		return true
	}
	err := u.agent.players.Watch(players.Pod{
		ID: string(u.uid), PID: pid, IgnorePorts: rec.Pod.IgnorePorts, ProbePorts: rec.Pod.ProbePorts,
		QuietAfter: cmp.Or(rec.Pod.QuietAfter, defaultQuietAfter),
	})
	// A process that has just exited cannot be watched, and that is no fault.
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH) {
		u.warn("PlayersUnseen", "everybody counts as a player until the unit says idle", err)
	}
	return err == nil
}

// countPlayers returns nil where there may be players that the node does not see.
func (u *unit) countPlayers(rec *record) *int32 {
	if !rec.running() {
		return new(int32(0))
	}
	count := u.agent.players.Count(string(u.uid))
	if count.Unsure && count.Players == 0 {
		return nil
	}
	return new(int32(count.Players))
}
