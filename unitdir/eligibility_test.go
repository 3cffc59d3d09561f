package unitdir

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOutOfSetAndNotFree(t *testing.T) {
	for _, c := range []struct {
		signals      Signals
		view         View
		needsReady   bool
		out, notFree Reason
	}{
		{},
		{needsReady: true, out: ReasonWaitingForReady, notFree: ReasonWaitingForReady},
		{signals: Signals{Ready: true, Activity: Idle, SaidBusy: true}, needsReady: true},
		{signals: Signals{Full: true}, out: ReasonNotAccepting, notFree: ReasonNotAccepting},
		{signals: Signals{Full: true}, view: View{Drain: "stop"}, out: ReasonDraining, notFree: ReasonDraining},
		{signals: Signals{Shutdown: true}, view: View{Drain: "stop"}, out: ReasonShutDown, notFree: ReasonShutDown},
		{view: View{Allocation: &Allocation{}}, notFree: ReasonAllocated},
		{signals: Signals{Activity: Busy}, notFree: ReasonBusy},
	} {
		require.Equal(t, c.out, c.signals.OutOfSet(c.view, c.needsReady), "%+v", c)
		require.Equal(t, c.notFree, c.signals.NotFree(c.view, c.needsReady), "%+v", c)
	}
}
