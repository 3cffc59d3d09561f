//go:build e2e

package e2e

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespace is a Kubernetes namespace that belongs to one test. Its methods end that test on an error.
type Namespace struct {
	Name string
	// Client puts every object in this namespace. Use it where an error is expected.
	Client client.Client

	t          testing.TB
	restricted bool
}

// NewNamespace creates a namespace that is deleted when the test ends. If the test fails, the namespace's objects,
// Events and pod logs, and the logs of the agents and the controller, are first saved in bin/e2e/failures.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	name := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-" + name[:min(len(name), 24)] + "-"}}
	require.NoError(t, Kube.Create(t.Context(), object))
	ns := &Namespace{Name: object.Name, Client: client.NewNamespacedClient(Kube, object.Name), t: t}
	started := time.Now()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), WaitTimeout)
		defer cancel()
		if t.Failed() {
			ns.dump(ctx, started)
		}
		// A namespace takes a while to go, and the next test may want the ports and addresses of its Services.
		assert.NoError(t, ns.Client.DeleteAllOf(ctx, &corev1.Service{}))
		assert.NoError(t, client.IgnoreNotFound(Kube.Delete(ctx, object)))
	})
	// The API server admits no pod before this account exists, and Kubernetes takes a moment to create it.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	require.NoError(t, client.IgnoreAlreadyExists(ns.Client.Create(t.Context(), account)))
	return ns
}

// Create creates the objects, and fills them with the server's answer.
func (ns *Namespace) Create(objects ...client.Object) {
	ns.t.Helper()
	for _, object := range objects {
		if ns.restricted {
			restrict(object)
		}
		require.NoError(ns.t, ns.Client.Create(ns.t.Context(), object))
	}
}

// CreateYAML creates each document of a manifest.
func (ns *Namespace) CreateYAML(manifest string) {
	ns.t.Helper()
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		var object unstructured.Unstructured
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(ns.t, err)
		if object.Object != nil {
			ns.Create(&object)
		}
	}
}

// Get reads the named object into object.
func (ns *Namespace) Get(name string, object client.Object) error {
	return ns.Client.Get(ns.t.Context(), client.ObjectKey{Name: name}, object)
}

// Edit sends what change does to object as a merge patch, which cannot conflict.
func (ns *Namespace) Edit(object client.Object, change func()) {
	ns.t.Helper()
	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	change()
	require.NoError(ns.t, ns.Client.Patch(ns.t.Context(), object, patch))
}

// Delete asks for the object's deletion, and does not wait.
func (ns *Namespace) Delete(object client.Object, options ...client.DeleteOption) {
	ns.t.Helper()
	require.NoError(ns.t, ns.Client.Delete(ns.t.Context(), object, options...))
}

// AwaitEvent waits for an Event about the named object whose message contains the text.
func (ns *Namespace) AwaitEvent(name, text string) {
	ns.t.Helper()
	Eventually(ns.t, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, ns.Client.List(ns.t.Context(), &events, client.MatchingFields{"involvedObject.name": name}))
		var messages []string
		for _, event := range events.Items {
			messages = append(messages, event.Message)
		}
		assert.Contains(c, strings.Join(messages, "\n"), text)
	}, "an Event on %s", name)
}
