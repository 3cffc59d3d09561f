package csi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/mounts"
	"zaroz.dev/zaroz/unitdir"
)

// KubeletDir is the kubelet's --root-dir. The agent's pod has two of its folders at the same paths.
type KubeletDir string

// Set takes a path that somebody has typed, as the value of a flag. Blank text gives "".
func (k *KubeletDir) Set(text string) error {
	path := strings.Trim(text, "\"' \t\r\n\ufeff")
	if path != "" {
		if path = filepath.Clean(path); !filepath.IsAbs(path) {
			return errors.New("give an absolute path, such as /var/lib/kubelet")
		}
	}
	*k = KubeletDir(path)
	return nil
}

func (k KubeletDir) String() string { return string(k) }

// Type names the value in a flag's help.
func (KubeletDir) Type() string { return "path" }

func (k KubeletDir) pods() string { return filepath.Join(string(k), "pods") }

// Socket returns the path at which the driver answers.
func (k KubeletDir) Socket() string {
	return filepath.Join(string(k), "plugins_registry", api.CSIDriver+".sock")
}

// Check fails, with a remedy, unless the folder is a kubelet's and the agent's mounts in it reach the node.
func (k KubeletDir) Check() error {
	pods, podsErr := os.ReadDir(k.pods())
	_, registryErr := os.Stat(filepath.Dir(k.Socket()))
	if err := errors.Join(podsErr, registryErr); err != nil {
		return fmt.Errorf("--kubelet-dir: give the agent the hostPaths %s and %s, at those paths: %w", k.pods(), filepath.Dir(k.Socket()), err)
	}
	if len(pods) == 0 { // The kubelet's would have at least the agent's.
		return fmt.Errorf("--kubelet-dir: %s has no pods; give the kubelet's --root-dir", k.pods())
	}
	return mounts.CheckShared(k.pods())
}

var targetSyntax = regexp.MustCompile(`/pods/([\w-]+)/volumes/kubernetes\.io~csi/[\w-]+/mount$`)

// target returns the agent's path for the kubelet's target path, and the pod that it belongs to. The kubelet may know
// its folder by another name, as it does where /var/lib/kubelet is a symbolic link.
func (k KubeletDir) target(path string) (string, types.UID, error) {
	match := targetSyntax.FindStringSubmatch(path)
	if match == nil {
		return "", "", fmt.Errorf("the target path %.300q is not that of a pod's CSI volume", path)
	}
	return filepath.Join(string(k), match[0]), types.UID(match[1]), nil
}

// Users returns the pods that have the volume mounted in the mount namespace of a process.
func Users(pid int) (pods []types.UID, err error) {
	table, err := procfs.GetProcMounts(pid)
	for _, m := range table {
		if match := targetSyntax.FindStringSubmatch(m.MountPoint); match != nil && m.Source == mounts.Source && m.Root == "/"+unitdir.Public {
			pods = append(pods, types.UID(match[1]))
		}
	}
	return pods, err
}
