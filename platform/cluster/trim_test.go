package cluster

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func TestPodsOfManyWorkloadsShareTheirUserData(t *testing.T) {
	const workloads = 500
	copies := map[*byte]bool{}
	for i := range 4 * workloads {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Labels:      map[string]string{api.WorkloadLabel: fmt.Sprint("arena-", i%workloads)},
			Annotations: map[string]string{api.UnitAnnotation: "u", api.UserDataAnnotation: fmt.Sprintf(`{"map": %d}`, i%workloads)},
		}}
		trimPod(pod)
		copies[unsafe.StringData(pod.Annotations[api.UserDataAnnotation])] = true
	}
	assert.Equal(t, workloads, len(copies))
}
