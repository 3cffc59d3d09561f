package unitdir

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// programUser is the user of the program. The build tag full makes it another than the agent's.
var programUser *syscall.Credential

// shell runs a line as programUser, with /zaroz standing for the unit's folder.
func (u *unit) shell(line string) string {
	sh := exec.Command("sh", "-ec", strings.ReplaceAll(line, "/zaroz/", "./"))
	sh.Dir = u.path("")
	sh.Env = []string{"PATH=" + os.Getenv("PATH")}
	sh.SysProcAttr = &syscall.SysProcAttr{Credential: programUser}
	out, err := sh.CombinedOutput()
	require.NoError(u.t, err, "%s: %s", line, out)
	return string(out)
}

const curl = "curl -sS --fail --unix-socket /zaroz/signal.sock "

func TestContractByFile(t *testing.T) {
	for _, newWatcher := range watchers {
		u := newUnitIn(t, newWatcher(t), tmpfs(t))
		for _, step := range []struct {
			line string
			want Signals
		}{
			{"echo > /zaroz/signals/ready", Signals{Ready: true}},
			{"echo false > /zaroz/signals/accepting", Signals{Ready: true, Full: true}},
			{"echo true  > /zaroz/signals/accepting", Signals{Ready: true}},
			{"printf 0 > /zaroz/signals/accepting", Signals{Ready: true, Full: true}},
			{"touch /zaroz/signals/accepting", Signals{Ready: true}},
			{"echo > /zaroz/signals/idle", Signals{Ready: true, Activity: Idle}},
			{"echo > /zaroz/signals/busy", Signals{Ready: true, Activity: Busy, SaidBusy: true}},
			{"echo > /zaroz/signals/shutdown", Signals{Ready: true, Activity: Busy, SaidBusy: true, Shutdown: true}},
		} {
			u.shell(step.line)
			u.await(step.want)
		}
	}
}

func TestContractBySocketInALongPath(t *testing.T) {
	root := scratch(t) + "/" + strings.Repeat("long", 40)
	require.NoError(t, os.Mkdir(root, 0o755))
	u := newUnitIn(t, nativeWatcher(t), root)
	u.shell(curl + "-X POST http://unit/ready")
	u.shell(curl + "-X POST http://unit/accepting -d false")
	u.shell(curl + "-X POST http://unit/idle")
	u.shell(curl + "-X POST http://unit/not-in-v1")
	require.Equal(t, Signals{Ready: true, Full: true, Activity: Idle}, withoutTimes(u.Signals()))
	u.shell(curl + "-X POST http://unit/accepting")
	u.shell(curl + "-X POST http://unit/busy")
	u.shell(curl + "-X POST http://unit/shutdown")
	require.Equal(t, Signals{Ready: true, Activity: Busy, SaidBusy: true, Shutdown: true}, withoutTimes(u.Signals()))

	u.changeView(allocate(1, `[1]`))
	u.changeView(drain)
	require.Equal(t, u.read(unitFile), u.shell(curl+"http://unit/unit"))
	require.Equal(t, "[1]\n", u.shell(curl+"http://unit/user-data"))
	require.Contains(t, u.shell(curl+`"http://unit/allocation?wait=60"`), `"generation":1`)
	require.Contains(t, u.shell(curl+`"http://unit/state?wait=60"`), `"draining":true`)
}
