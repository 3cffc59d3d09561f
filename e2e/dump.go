//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// dumpDir gets a file for each namespace of a failed test.
const dumpDir = "../bin/e2e/failures"

// dump writes what helps to explain a failure to a file. It logs only the file's path and the first few Units,
// so that the failed assertion stays near the end of the test's output, which may be all that CI shows.
// It goes on after errors, because a broken cluster may be the cause of the failure.
func (ns *Namespace) dump(ctx context.Context, since time.Time) {
	var text strings.Builder
	section := func(title, body string, err error) { fmt.Fprintf(&text, "== %s (error: %v)\n%s\n", title, err, body) }
	get := func(args ...string) string {
		out, err := script(append([]string{"kubectl", "--request-timeout=10s", "-n", ns.Name, "get"}, args...)...)
		section(strings.Join(args, " "), out, err)
		return out
	}
	units := strings.SplitAfter(get("units", "-o", "wide"), "\n")
	get("pods,services,endpointslices,workloads,allocations,events", "-o", "wide")
	get("workloads,units,allocations", "-o", "yaml")
	for _, namespace := range []string{ns.Name, SystemNamespace} {
		var pods corev1.PodList
		if err := Kube.List(ctx, &pods, client.InNamespace(namespace), client.Limit(8)); err != nil {
			section("pods in "+namespace, "", err)
		}
		for _, pod := range pods.Items {
			options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, SinceTime: &metav1.Time{Time: since}}
			out, err := Clientset.CoreV1().Pods(namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			section("log of "+pod.Name+" on "+pod.Spec.NodeName, ns.withoutOtherTests(string(out)), err)
		}
	}

	path, err := filepath.Abs(filepath.Join(dumpDir, ns.Name+".txt"))
	if err := errors.Join(err, os.MkdirAll(dumpDir, 0o755), os.WriteFile(path, []byte(text.String()), 0o644)); err != nil {
		ns.t.Logf("save the namespace's objects and logs: %v", err)
		return
	}
	ns.t.Logf("the objects and logs are in %s\n%s", path, strings.Join(units[:min(len(units), 5)], ""))
}

// withoutOtherTests drops the lines of a log that are about the namespace of another test.
func (ns *Namespace) withoutOtherTests(log string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, ns.Name) || !strings.Contains(line, "e2e-") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
