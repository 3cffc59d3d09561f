package status

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
)

func TestConsumers(t *testing.T) {
	const (
		rules   = "rules: [{}, {http: {paths: [{backend: {}}, {backend: {service: {name: arena}}}]}}]"
		traefik = "spec: {ingressClassName: traefik, " + rules + "}"
		albIP   = "metadata: {annotations: {alb.ingress.kubernetes.io/target-type: ip}}, spec: {" + rules + "}"
		usedNEG = `cloud.google.com/neg: '{"ingress": true}', cloud.google.com/neg-status: '{}'`
	)
	for name, c := range map[string]struct{ annotations, spec, ingress, codes, text string }{
		"NLB, IP targets":        {api.NLBTargetTypeAnnotation + ": ip", "", "", "!AWSIPTargets", "nlb-target-type: instance"},
		"NLB, the older way":     {api.AWSTypeAnnotation + ": nlb-ip", "", "", "!AWSIPTargets", "type: external"},
		"NLB, instance targets":  {api.AWSTypeAnnotation + ": external, " + api.NLBTargetTypeAnnotation + ": instance", "", "", "", ""},
		"ALB, IP targets":        {"zaroz.dev/slices: ready-only", "", albIP, "!AWSIPTargets", "target-type: instance"},
		"ALB, Service overrides": {"zaroz.dev/slices: ready-only, " + albTargetType + ": instance", "", albIP, "", ""},
		"standalone NEG":         {`cloud.google.com/neg: '{"exposed_ports": {"80": {}}}'`, "", "", "!GKEPodNEG", "through the nodes"},
		"NEG of an Ingress":      {usedNEG, "", "spec: {" + rules + "}", "!GKEPodNEG", ""},
		"GKE's own default":      {`cloud.google.com/neg: '{"ingress": true}'`, "", "", "", ""},
		"NEG of nodes":           {usedNEG, "type: LoadBalancer", "", "NoAddress", ""},
		"Traefik":                {"", "", traefik, "!IngressNotReadyOnly", "service/arena zaroz.dev/slices=ready-only"},
		"Traefik by annotation":  {"", "", "metadata: {annotations: {kubernetes.io/ingress.class: traefik}}, spec: {" + rules + "}", "!IngressNotReadyOnly", ""},
		"Traefik, LoadBalancer":  {"", "type: LoadBalancer", traefik, "!IngressNotReadyOnly NoAddress", "Service of its own"},
		"Traefik, UDP beside":    {"", "ports: [{protocol: UDP, targetPort: 1}]", traefik, "!IngressNotReadyOnly", "Service of its own"},
		"Traefik, ready-only":    {"zaroz.dev/slices: ready-only", "", traefik, "", ""},
		"Traefik, cluster IP":    {traefikNative + ": 'true'", "", traefik, "", ""},
		"an unknown proxy":       {"", "", "spec: {defaultBackend: {service: {name: arena}}}", "IngressNotReadyOnly", "listed as serving"},
		"another backend":        {"", "", "spec: {ingressClassName: traefik, defaultBackend: {service: {name: shop}}}", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.service.Spec.Ports[0].Protocol, s.pod.Spec.Containers[0].Ports[0].Protocol = corev1.ProtocolTCP, corev1.ProtocolTCP
			require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {annotations: {"+c.annotations+"}}, spec: {"+c.spec+"}}"), s.service))
			require.NoError(t, yaml.UnmarshalStrict([]byte("items: [{"+c.ingress+"}]"), &s.Ingresses))
			s.expect(t, "arena", c.codes, c.text)
		})
	}
}
