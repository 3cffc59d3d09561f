//go:build e2e

package e2e

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// dump logs what helps to explain a failure. It goes on past errors: the cluster may be the cause.
func (ns *Namespace) dump(ctx context.Context, since time.Time) {
	for _, kinds := range []string{"pods,services,endpointslices,workloads,units,allocations", "events"} {
		out, err := script("kubectl", "--request-timeout=10s", "-n", ns.Name, "get", "-o", "wide", kinds)
		ns.t.Logf("%s (error: %v)\n%s", kinds, err, lastLines(out, 40))
	}
	for _, namespace := range []string{ns.Name, SystemNamespace} {
		var pods corev1.PodList
		if err := Kube.List(ctx, &pods, client.InNamespace(namespace), client.Limit(8)); err != nil {
			ns.t.Logf("list pods: %v", err)
		}
		for _, pod := range pods.Items {
			options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, SinceTime: &metav1.Time{Time: since}}
			out, err := Clientset.CoreV1().Pods(namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			ns.t.Logf("log of %s on %s (error: %v)\n%s", pod.Name, pod.Spec.NodeName, err, lastLines(ns.withoutOtherTests(string(out)), 30))
		}
	}
}

func (ns *Namespace) withoutOtherTests(log string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, ns.Name) || !strings.Contains(line, "e2e-") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func lastLines(text string, n int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "")
}
