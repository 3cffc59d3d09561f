package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is where the API server serves these types.
var GroupVersion = schema.GroupVersion{Group: "zaroz.dev", Version: "v1"}

// AddToScheme registers every type of the group.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Unit{}, &UnitList{}, &Workload{}, &WorkloadList{}, &Allocation{}, &AllocationList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
