package node

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/api"
)

const (
	announceInterval = 5 * time.Second
	// A node with less room than this in /run may fail the next checkpoint of a unit with a large roster.
	leastBytes  = 256 << 10
	leastInodes = 16
)

// announcement is what an agent says of its node, in the annotations of its own pod.
type announcement struct {
	// relaying has the controller keep autoscalers from removing a node that has no unit and yet carries players.
	relaying bool
	// fault has it take allocations and new units elsewhere.
	fault string
}

func (n announcement) annotations() fields {
	annotations := fields{api.RelayingAnnotation: nil, api.FaultAnnotation: nil}
	if n.relaying {
		annotations[api.RelayingAnnotation] = "true"
	}
	if n.fault != "" {
		annotations[api.FaultAnnotation] = n.fault
	}
	return annotations
}

// announce keeps the announcement current until ctx ends.
func (a *agent) announce(ctx context.Context) {
	var announced *announcement // unknown at first: the pod may have had another container before this one
	for bell(nil).wait(ctx, announceInterval) {
		stats, err := a.datapath.Stats()
		now := announcement{relaying: stats.Relayed > 0, fault: storageFault(a.stateDir())}
		if err != nil || announced != nil && *announced == now || !a.cluster.reach.ok() {
			continue
		}
		call, cancel := context.WithTimeout(ctx, writeTimeout)
		err = a.cluster.patchPodStatus(call, a.Namespace, a.Pod, fields{"metadata": fields{"annotations": now.annotations()}})
		cancel()
		if err == nil {
			announced = &now
		} else if ctx.Err() == nil {
			a.Log.Warn("cannot annotate the agent's pod; trying again", "error", err)
		}
	}
}

// storageFault says why no checkpoint can be written in dir, or nothing.
func storageFault(dir string) string {
	var fs unix.Statfs_t
	switch err := unix.Statfs(dir, &fs); {
	case err != nil:
		return dir + ": " + err.Error()
	case fs.Flags&unix.ST_RDONLY != 0:
		return "the file system of " + dir + " is read-only"
	// Zero stands for no limit.
	case fs.Blocks > 0 && fs.Bfree*uint64(fs.Bsize) < leastBytes, fs.Files > 0 && fs.Ffree < leastInodes:
		return "the file system of " + dir + " is full"
	}
	return ""
}
