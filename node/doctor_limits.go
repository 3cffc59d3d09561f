package node

import (
	"fmt"

	"github.com/prometheus/procfs"

	"zaroz.dev/zaroz/lb"
)

// enoughInotify covers the kubelet's default of 110 pods, each with two shims and two instances of its own.
const enoughInotify = 512

// checkLimits looks at the one default limit that a full node reaches. The agent does not depend on it.
func checkLimits(proc string) lb.Check {
	const name, sysctl = "limits", "fs.inotify.max_user_instances"
	fs, err := procfs.NewFS(proc)
	if err != nil {
		return lb.Checked(name, "", err)
	}
	values, err := fs.SysctlInts(sysctl)
	if err != nil || len(values) != 1 {
		return lb.Check{Name: name, Result: lb.Warn, Detail: "cannot read " + sysctl}
	}
	detail := fmt.Sprintf("%s is %d", sysctl, values[0])
	if values[0] < enoughInotify {
		return lb.Check{Name: name, Result: lb.Warn, Detail: detail +
			", so on a full node programs may be unable to watch their files in /zaroz; set it to 1024 on the node"}
	}
	return lb.Checked(name, detail, nil)
}
