package dev

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// obedient sends the signals that its roster names, once for each roster.
const obedient = `echo > signals/ready
while sleep 0.01; do
  now=$(cat user-data.json); [ "$now" = "$last" ] && continue; last=$now
  echo "roster $now"
  case $now in
    *full*) echo false > signals/accepting;;
    *busy*) echo > signals/busy;;
    *idle*) echo > signals/idle;;
    *crash*) exit 3;;
  esac
done`

func TestBackfillAndJoin(t *testing.T) {
	t.Parallel()
	r := start(t, Options{Command: shell(obedient)})
	r.send(`backfill 1`, `join "busy"`, `until busy`, `join`, `backfill if=accepting revision=1 [`, `"full"]`)
	r.expect("backfill: the unit is not allocated", "allocated as dev-1", "dev-1 has said busy", "joined dev-1", "new roster, revision 2", "signal accepting=false")
	r.send(`backfill If=accepting 3`, `backfill revision=1 3`, `backfill revision=1 ["full"]`, `backfill "crash"`)
	r.expect("refused as full", "refused as a conflict", "revision 2 has that roster already", "dev-1 ended: failed, exit code 3")
	require.Equal(t, 3, r.end())
	require.Equal(t, 1, strings.Count(r.all, "allocated as"))
}

func TestIdleActionRelease(t *testing.T) {
	t.Parallel()
	r := start(t, Options{Command: shell(obedient), IdleAction: "Release"})
	r.send(`allocate "idle"`, `allocate "crash"`)
	r.expect("signal idle", "dev-1 ended: released", "allocated as dev-2")
}

func TestNoShowTimeout(t *testing.T) {
	t.Parallel()
	r := start(t, Options{Command: shell(obedient), NoShowTimeout: time.Millisecond})
	r.send(`allocate`)
	r.expect("dev-1 ended: no-show", "drain replace", "SIGTERM")
	r.end()
}
