package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func TestIDFindsItsMatch(t *testing.T) {
	s := newScene(t)
	s.Allocations.Items = []api.Allocation{
		{ObjectMeta: metav1.ObjectMeta{Name: "id-4f"}, Spec: api.AllocationSpec{ID: "EU/01JQ"}, Status: api.AllocationStatus{Phase: api.Allocated, Unit: "arena-1"}},
		{ObjectMeta: metav1.ObjectMeta{Name: "arena"}, Status: api.AllocationStatus{Phase: api.Pending, Message: "no unit is free"}},
	}
	s.pod.Annotations = map[string]string{api.AllocationKey: "crashed"}
	s.Ends.Items = []corev1.Event{
		{Message: `match "crashed" on unit arena-1 ended: failed, exit code 3`}, {Message: `match "gone" on unit arena-0 ended: no-show`},
	}
	const logs = "kubectl -n games logs arena-1"
	for question, want := range map[string][]string{
		"EU/01JQ":            {"Match EU/01JQ runs on unit arena-1.", logs},
		"allocation/EU/01JQ": {"Match EU/01JQ runs", logs},
		"id-4f":              {"Match EU/01JQ runs"},
		"match/arena":        {"Allocation arena waits for a unit: no unit is free."},
		"arena":              {"Workload arena"},
		"crashed":            {"Match crashed on unit arena-1 has ended: failed, exit code 3.", logs},
		"gone":               {"Match gone on unit arena-0 has ended: no-show."},
	} {
		report, err := s.Explain(question)
		require.NoError(t, err, question)
		for _, text := range want {
			assert.Contains(t, report.String(), text, question)
		}
	}
	_, err := s.Explain("allocation/arena-1")
	assert.ErrorContains(t, err, `no match "arena-1"`)
}

func TestMatchThatNobodyCameToIsPointedOut(t *testing.T) {
	s, since := newScene(t), metav1.NowMicro()
	s.unit.Status.Allocation = &api.Answer{Token: "t", ID: "m", State: api.Accepted, AwaitedSince: &since}
	for waited, want := range map[time.Duration]int{view.NoShowHint - time.Second: 0, view.NoShowHint: 1} {
		s.Now = since.Add(waited)
		report, err := s.Explain("")
		require.NoError(t, err)
		assert.Len(t, filter(report.Findings, func(f *Finding) bool { return f.Code == "NoShow" }), want)
	}
}
