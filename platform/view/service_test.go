package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestServiceFaults(t *testing.T) {
	for _, c := range []struct{ metadata, spec, reasons, text string }{
		{"annotations: {example.com/balance: random}", "", "", ""},
		{"annotations: {zaroz.dev/balance: ' Cluster ', zaroz.dev/slices: READY-ONLY}", "ports: [{protocol: TCP}]", "", ""},
		{"annotations: {zaroz.dev/balance: local-first, zaroz.dev/slices: ''}", "externalTrafficPolicy: Local", "", ""},
		{"annotations: {zaroz.dev/slices: keep-serving}", "type: LoadBalancer, ports: [{protocol: UDP}]", "", ""},
		{"annotations: {zaroz.dev/balance: clustre}", "", "BadAnnotation", "local-first or cluster"},
		{`annotations: {zaroz.dev/balance: x, zaroz.dev/slices: "a\nb"}`, "", "BadAnnotation BadAnnotation", `value "a\nb"`},
		{"annotations: {zaroz.dev/slice: ready-only}", "", "BadAnnotation", "mean zaroz.dev/slices?"},
		{"annotations: {Zaroz.io/Balance: cluster}", "", "BadAnnotation", "mean zaroz.dev/balance?"},
		{"annotations: {zaroz.dev/public-ports: game}", "", "BadAnnotation", "reads only zaroz.dev/balance and zaroz.dev/slices"},
		{"labels: {zaroz.dev/workload: arena, zaroz.dev/slices: ready-only}", "", "BadAnnotation", "metadata.annotations"},
		{"annotations: {zaroz.dev/balance: cluster}", "externalTrafficPolicy: Local", "BalanceIgnored", "Local"},
		{"annotations: {zaroz.dev/slices: ready-only}", "type: LoadBalancer, ports: [{protocol: UDP}]", "ReadyOnlyIgnored", "ClusterIP"},
		{"annotations: {zaroz.dev/slices: ready-only}", "ports: [{protocol: TCP}, {protocol: UDP}]", "ReadyOnlyWithUDP", "kube-proxy"},
	} {
		var s corev1.Service
		require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {%s}, spec: {%s}}", c.metadata, c.spec), &s))
		var reasons []string
		faults := ServiceFaults(&s)
		for _, fault := range faults {
			reasons = append(reasons, fault.Reason)
		}
		assert.Equal(t, c.reasons, strings.Join(reasons, " "), c.metadata)
		assert.Contains(t, fmt.Sprint(faults), c.text, c.metadata)
	}
}
