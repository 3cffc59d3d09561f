package platform

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
)

func TestScaleBeyondMaxReplicasIsCapped(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("replicas: 1, maxReplicas: 3, " + template)
	f.converge()
	f.startPods()
	f.converge()

	// This is the request that an HPA makes.
	scale := &autoscalingv1.Scale{ObjectMeta: f.meta("arena"), Spec: autoscalingv1.ScaleSpec{Replicas: 8}}
	require.NoError(t, testenv.Client(t).SubResource("scale").Update(f.ctx, f.workload(), client.WithSubResourceBody(scale)))
	f.converge()
	f.startPods()
	f.converge()
	assert.Len(t, f.pods(), 3)
	conditions := f.workload().Status.Conditions
	assert.True(t, meta.IsStatusConditionTrue(conditions, api.ConditionReady))
	assert.Equal(t, "replicas asks for 8 units, and maxReplicas allows 3", meta.FindStatusCondition(conditions, api.ConditionHeadroom).Message)

	f.patch(f.workload(), "spec: {maxReplicas: 4}")
	f.converge()
	assert.Len(t, f.pods(), 4, "the Workload can still be edited")
}
