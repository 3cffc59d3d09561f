package status

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// worlds is a cluster with nothing but 250 stopped units, of which one is named like their workload.
type worlds struct {
	mu                sync.Mutex
	sent, largestPage int
}

func (*worlds) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func (w *worlds) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	list, ok := into.(*api.UnitList)
	if !ok {
		return nil
	}
	asked := (&client.ListOptions{FieldSelector: fields.Everything(), LabelSelector: labels.Everything()}).ApplyOptions(options)
	for i, _ := strconv.Atoi(asked.Continue); i < 250; i++ {
		if asked.Limit > 0 && len(list.Items) == int(asked.Limit) {
			list.Continue = strconv.Itoa(i)
			break
		}
		u := api.Unit{Spec: api.UnitSpec{Origin: api.OriginRequest, Workload: "world-0", Stopped: true, UserData: api.UserData{Text: "1"}}}
		u.Name, u.Labels = fmt.Sprint("world-", i), labels.Set{api.WorkloadLabel: "world-0"}
		if asked.FieldSelector.Matches(fields.Set{"metadata.name": u.Name}) && asked.LabelSelector.Matches(labels.Set(u.Labels)) {
			list.Items = append(list.Items, u)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent, w.largestPage = w.sent+len(list.Items), max(w.largestPage, len(list.Items))
	return nil
}

func TestGatherReadsWhatTheQuestionNeeds(t *testing.T) {
	for question, want := range map[string]int{"world-7": 1, "unit/world-0": 1, "world-0": 250, "workload/world-0": 250} {
		cluster := &worlds{}
		facts, err := Gather(t.Context(), cluster, "games", "system", question)
		require.NoError(t, err)
		report, err := facts.Explain(question)
		require.NoError(t, err)
		assert.Len(t, report.Units, want, question)
		assert.LessOrEqual(t, cluster.sent, want+want/100, question)
		assert.LessOrEqual(t, cluster.largestPage, 100, question)
		assert.Nil(t, facts.Units.Items[0].Spec.JSON())
	}
	facts, err := Gather(t.Context(), &worlds{}, "games", "system", "unit/wordl-17")
	require.NoError(t, err)
	_, err = facts.Explain("unit/wordl-17")
	assert.ErrorContains(t, err, "world-17")
}
