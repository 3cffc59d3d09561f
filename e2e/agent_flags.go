//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"zaroz.dev/zaroz/api"
)

// FastPathFlag turns an agent's fast path on.
const FastPathFlag = "--udp-fast-path"

// AgentFlags come from the environment variable AGENT_FLAGS. The agents have them in every test.
var AgentFlags = strings.Fields(os.Getenv("AGENT_FLAGS"))

// RollAgents returns once the agents' DaemonSet has rolled out with these flags, beside [AgentFlags].
func RollAgents(flags ...string) error {
	if err := setAgentArguments(slices.Concat([]string{"agent", "--kubelet-dir=" + KubeletDir}, AgentFlags, flags)); err != nil {
		return err
	}
	_, err := script("kubectl", "-n", SystemNamespace, "rollout", "status", "--timeout=5m", "daemonset/"+api.AgentName)
	return err
}

func setAgentArguments(args []string) error {
	patch, err := json.Marshal([]any{map[string]any{"op": "replace", "path": "/spec/template/spec/containers/0/args", "value": args}})
	if err == nil {
		_, err = script("kubectl", "-n", SystemNamespace, "patch", "daemonset", api.AgentName, "--type=json", "-p", string(patch))
	}
	return err
}
