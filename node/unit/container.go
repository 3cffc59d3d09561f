package unit

import (
	"net/netip"
	"time"

	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

// OnContainer takes the unit's newest container at the time listed. See cri.Unit.
func (u *unit) OnContainer(c record.Container, restart bool, listed time.Time) error {
	known := u.Record().Container
	if c.ID == "" && known.ID == "" {
		return nil
	}
	if c.ID != "" && c.ID != known.ID && (c.Created.After(known.Created) || c.State == record.Running) {
		// The first container keeps the signals that init containers gave for it.
		if known.ID != "" || restart {
			if err := u.endContainer(known.ID, c.Created); err != nil {
				return err
			}
		}
		known = record.Container{ID: c.ID, Created: c.Created, State: record.Created, Addrs: known.Addrs}
		u.update(func(r *record.Record) {
			r.Container = known
			u.applyHealth(r)
		})
	}

	if ended := c.ID != known.ID || c.State == record.Exited || known.State == record.Exited; ended && !known.SignalsReset {
		// No newer container existed at the time of the list, so every signal before then is the dead one's.
		if err := u.endContainer(known.ID, listed); err != nil {
			return err
		}
		u.update(func(r *record.Record) { r.Container.SignalsReset = true })
	}
	return nil
}

// OnAddresses takes the pod's addresses before its first container runs.
func (u *unit) OnAddresses(addrs []netip.Addr) {
	u.update(func(r *record.Record) { r.Container.Addrs = addrs })
}

// OnRunning takes the addresses and the process of the container that OnContainer was last given.
func (u *unit) OnRunning(c record.Container) {
	if c.Sandbox != "" {
		u.warnOf("Sandboxed", "the pod runs under "+c.Sandbox+", whose kernel is not the node's: its program may not reach signal.sock or notice "+
			"changes of the files in /zaroz, its signal files may come late or never, and its players cannot be counted; remove its runtimeClassName")
	}
	u.update(func(r *record.Record) {
		c.Unreported = r.Container.Unreported
		r.Container = c
	})
}

// endContainer records an exit, and forgets the signals from before a time.
func (u *unit) endContainer(id string, before time.Time) error {
	u.OnExit(id)
	if dir := u.directory(); dir != nil {
		return dir.Reset(before)
	}
	return unitdir.ErrClosed
}

// OnExit takes the unit out of the set and ends its allocation, if id is still its container.
func (u *unit) OnExit(id string) {
	// A shutdown that was written just before the exit must count before anybody acts on the exit.
	if dir := u.directory(); dir != nil {
		dir.Flush()
	}
	u.update(func(r *record.Record) {
		if r.Container.ID == id {
			r.Container.State = record.Exited
		}
	})
}
