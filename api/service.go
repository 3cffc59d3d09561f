package api

import corev1 "k8s.io/api/core/v1"

// HasClusterIP is false for a headless Service and for one of type ExternalName. Zaroz leaves those alone.
func HasClusterIP(s *corev1.Service) bool {
	return s.Spec.ClusterIP != "" && s.Spec.ClusterIP != corev1.ClusterIPNone
}

// Balanced says whether the Service leads to the units of the workload that its label names.
func Balanced(s *corev1.Service) bool {
	return s.Labels[WorkloadLabel] != "" && len(s.Spec.Selector) == 0 && HasClusterIP(s)
}
