package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// servingLink names the pod that last got as far as serving the node. A link needs no room in /run.
func (c Config) servingLink() string { return filepath.Join(c.stateDir(), "serving") }

func (c Config) markServing() error {
	if err := renameio.Symlink(c.Pod, c.servingLink()); err != nil {
		return fmt.Errorf("record who serves the node: %w", err)
	}
	return nil
}

// Serving returns nil once this pod has taken the node over. A rollout waits for that before it ends the
// old agent. No port could tell, since the two share the node's network.
func Serving(c Config) error {
	if pod, _ := os.Readlink(c.servingLink()); pod != c.Pod {
		return errors.New("this pod has not taken the node over yet; see its log")
	}
	return nil
}
