package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
)

// findNodes returns the chosen nodes that can run a unit, and reports the others.
func (r *run) findNodes(ctx context.Context) ([]string, error) {
	list, err := listAll[*corev1.Node](ctx, r.client, &corev1.NodeList{})
	if err != nil {
		return nil, fmt.Errorf("list the nodes: %w", err)
	}
	all := map[string]*corev1.Node{}
	for _, n := range list {
		all[n.Name] = n
	}
	chosen, err := chooseNodes(all, r.Options, r.agent)
	if err != nil {
		return nil, err
	}
	agents, err := listAll[*corev1.Pod](ctx, r.client, &corev1.PodList{}, client.InNamespace(r.SystemNamespace), client.MatchingLabels{api.PartLabel: api.AgentName})
	if err != nil {
		return nil, fmt.Errorf("list the agents: %w", err)
	}
	served := servedNodes(agents)
	return slices.DeleteFunc(chosen, func(name string) bool {
		switch {
		case !isReady(all[name]):
			r.fail(&fault{NodeNotReady, name, "nothing was checked there"})
		case !served[name]:
			r.fail(&fault{NoAgent, name, "no agent's pod is ready, so nothing was checked there"})
		default:
			return false
		}
		return true
	}), nil
}

// chooseNodes returns the names that the options pick, in order. Unless they name nodes, only those count that
// should have an agent.
func chooseNodes(all map[string]*corev1.Node, o Options, agent *corev1.PodSpec) ([]string, error) {
	selector, err := labels.Parse(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	known := slices.Sorted(maps.Keys(all))
	named := strings.Fields(strings.ToLower(strings.Join(o.Nodes, " ")))
	for i, name := range named {
		if named[i] = strings.TrimPrefix(name, "node/"); all[named[i]] == nil && len(known) > 0 {
			return nil, fmt.Errorf("unknown node %.64q: %s", name, cmp.Or(suggest.Hint("did you mean %s?", name, known), "see kubectl get nodes"))
		}
	}
	chosen := slices.DeleteFunc(known, func(name string) bool {
		has := labels.Set(all[name].Labels)
		return !selector.Matches(has) || !slices.Contains(named, name) && (len(named) > 0 || !selects(agent, all[name]))
	})
	if len(chosen) == 0 {
		return nil, errors.New("no node matches: see kubectl get nodes --show-labels")
	}
	return chosen, nil
}

// selects reports whether the agents' DaemonSet wants a pod on a node. It tolerates the taints of a node's state by itself.
func selects(agent *corev1.PodSpec, node *corev1.Node) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *agent}).Match(node)
	return err == nil && matches && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(t.Key, "node.kubernetes.io/") &&
			!scheduling.TolerationsTolerateTaint(logr.Discard(), agent.Tolerations, &t, true)
	})
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// servedNodes returns the set of nodes on which an agent is ready.
func servedNodes(agents []*corev1.Pod) map[string]bool {
	served := map[string]bool{}
	for _, agent := range agents {
		served[agent.Spec.NodeName] = served[agent.Spec.NodeName] || api.Holds(agent, corev1.PodReady)
	}
	return served
}
