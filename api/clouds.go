package api

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// The annotations by which a cloud's load balancer is told to send traffic straight to a Service's pods, or not to.
const (
	AWSTypeAnnotation       = "service.beta.kubernetes.io/aws-load-balancer-type"
	NLBTargetTypeAnnotation = "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"
	NEGAnnotation           = "cloud.google.com/neg"
	negStatusAnnotation     = "cloud.google.com/neg-status"
)

// HasAWSIPTargets reports whether a Service asks for an NLB that has its pods as targets.
func HasAWSIPTargets(s *corev1.Service) bool {
	return s.Annotations[AWSTypeAnnotation] == "nlb-ip" || s.Annotations[NLBTargetTypeAnnotation] == "ip"
}

// HasPodNEG reports whether GKE keeps a group of the Service's pods. "ingress": true alone does not show that, because
// GKE puts it on Services that no Ingress uses. Nor does the status alone, which a LoadBalancer has for groups of nodes.
func HasPodNEG(s *corev1.Service) bool {
	var neg struct {
		Ingress bool           `json:"ingress"`
		Exposed map[string]any `json:"exposed_ports"`
	}
	if json.Unmarshal([]byte(s.Annotations[NEGAnnotation]), &neg) != nil {
		return false
	}
	return len(neg.Exposed) > 0 || neg.Ingress && s.Annotations[negStatusAnnotation] != "" && s.Spec.Type != corev1.ServiceTypeLoadBalancer
}
