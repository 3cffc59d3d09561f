package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/paging"
	"zaroz.dev/zaroz/internal/suggest"
)

// findNodes returns the chosen nodes that can run a unit, and reports the others.
func (r *run) findNodes(ctx context.Context) ([]string, error) {
	list, err := paging.List(ctx, r.client, &corev1.NodeList{}, func(o client.Object) { o.(*corev1.Node).Status.Images = nil })
	if err != nil {
		return nil, fmt.Errorf("list the nodes: %w", err)
	}
	all := map[string]*corev1.Node{}
	for _, n := range list.Items {
		all[n.(*corev1.Node).Name] = n.(*corev1.Node)
	}
	chosen, err := chooseNodes(all, r.Options, r.agent.NodeSelector)
	if err != nil {
		return nil, err
	}
	var agents corev1.PodList
	if err := r.client.List(ctx, &agents, client.InNamespace(r.SystemNamespace), client.MatchingLabels{api.PartLabel: api.AgentName}); err != nil {
		return nil, fmt.Errorf("list the agents: %w", err)
	}
	served := map[string]bool{}
	for _, agent := range agents.Items {
		served[agent.Spec.NodeName] = served[agent.Spec.NodeName] || api.Holds(&agent, corev1.PodReady)
	}
	return slices.DeleteFunc(chosen, func(name string) bool {
		switch {
		case !slices.ContainsFunc(all[name].Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}):
			r.fail(&fault{NodeNotReady, name, "nothing was checked there"})
		case !served[name]:
			r.fail(&fault{NoAgent, name, "no agent's pod is ready, so nothing was checked there"})
		default:
			return false
		}
		return true
	}), nil
}

// chooseNodes returns the names that the options pick, in order. Unless they name nodes, only those count that match
// the agents' node selector.
func chooseNodes(all map[string]*corev1.Node, o Options, agents labels.Set) ([]string, error) {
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
		return !selector.Matches(has) || !slices.Contains(named, name) && (len(named) > 0 || !agents.AsSelector().Matches(has))
	})
	if len(chosen) == 0 {
		return nil, errors.New("no node matches: see kubectl get nodes --show-labels")
	}
	return chosen, nil
}
