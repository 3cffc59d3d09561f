package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// The annotations by which other programs are told to send traffic straight to a Service's pods, or not to.
const (
	albTargetType = "alb.ingress.kubernetes.io/target-type"
	traefikNative = "traefik.ingress.kubernetes.io/service.nativelb"
)

// addConsumers finds the load balancers and proxies that read a Service's EndpointSlices and ignore its units' signals.
func (f *Facts) addConsumers(r *Report, s *corev1.Service) {
	object := "service/" + s.Name
	if api.HasAWSIPTargets(s) {
		r.add(object, awsIPTargets(fmt.Sprintf("Set %s: external and %s: instance.", api.AWSTypeAnnotation, api.NLBTargetTypeAnnotation)))
	}
	if api.HasPodNEG(s) {
		r.add(object, problem("GKEPodNEG", "A GKE network endpoint group sends players straight to its pods, full and draining ones too.",
			fmt.Sprintf(`Set %s: '{"ingress": false}', and use type NodePort or LoadBalancer, so that players come through the nodes.`, api.NEGAnnotation)))
		return
	}
	for _, ingress := range filter(f.Ingresses.Items, func(i *networkingv1.Ingress) bool { return leadsTo(i, s.Name) }) {
		r.add("ingress/"+ingress.Name, ingressFault(ingress, s))
	}
}

func awsIPTargets(remedy string) *Finding {
	return problem("AWSIPTargets", "An AWS load balancer with IP targets sends players straight to the pods, full and draining ones too.", remedy)
}

func leadsTo(ingress *networkingv1.Ingress, service string) bool {
	isService := func(b *networkingv1.IngressBackend) bool {
		return b != nil && b.Service != nil && b.Service.Name == service
	}
	return isService(ingress.Spec.DefaultBackend) || slices.ContainsFunc(ingress.Spec.Rules, func(rule networkingv1.IngressRule) bool {
		return rule.HTTP != nil && slices.ContainsFunc(rule.HTTP.Paths, func(p networkingv1.HTTPIngressPath) bool { return isService(&p.Backend) })
	})
}

func ingressFault(ingress *networkingv1.Ingress, s *corev1.Service) *Finding {
	if cmp.Or(s.Annotations[albTargetType], ingress.Annotations[albTargetType]) == "ip" {
		return awsIPTargets(fmt.Sprintf("Set %s: instance, and give service/%s the type NodePort.", albTargetType, s.Name))
	}
	if api.ReadyOnly(s) || api.Setting(s, traefikNative) == "true" {
		return nil
	}
	remedy := fmt.Sprintf("kubectl -n %s annotate --overwrite service/%s %s=%s", s.Namespace, s.Name, api.SlicesAnnotation, api.SlicesReadyOnly)
	if s.Spec.Type == corev1.ServiceTypeLoadBalancer || view.HasUDP(s) {
		remedy = fmt.Sprintf("Give the Ingress a ClusterIP Service of its own, with only the TCP ports and %s: %s.", api.SlicesAnnotation, api.SlicesReadyOnly)
	}
	class := ptr.Deref(ingress.Spec.IngressClassName, ingress.Annotations["kubernetes.io/ingress.class"])
	return problem("IngressNotReadyOnly", fmt.Sprintf(
		"It leads to service/%s, whose full and draining units are listed as serving. Traefik, for one, sends those new players.", s.Name),
		remedy).noteIf(!strings.Contains(class, "traefik")) // Another proxy may go by the condition ready.
}
