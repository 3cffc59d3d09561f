package testenv

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// shared returns the test binary's server, and starts it at the first call.
var shared = func() (*server, error) {
	return nil, errors.New("call testenv.Run from the package's TestMain")
}

// Run runs the tests, stops the server if one of them started it, and returns the exit code.
func Run(m *testing.M) int {
	s := new(server)
	defer s.stop()
	shared = sync.OnceValues(func() (*server, error) {
		crds, err := deployPath("chart/files/crds")
		if err != nil {
			return nil, err
		}
		return s, s.start(crds)
	})
	return m.Run()
}

func running(t testing.TB) *server {
	t.Helper()
	s, err := shared()
	require.NoError(t, err, "starting the test's API server")
	return s
}

// Config returns the configuration of a cluster administrator, without a rate limit. The caller may change it.
func Config(t testing.TB) *rest.Config {
	t.Helper()
	return rest.CopyConfig(running(t).config)
}

// Client returns an administrator's client that knows the types of Kubernetes and of Zaroz, and has no cache.
func Client(t testing.TB) client.WithWatch {
	t.Helper()
	return running(t).client
}

// Namespace creates a namespace that no other test uses, and returns its name.
func Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, Client(t).Create(t.Context(), namespace))
	return namespace.Name
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), api.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}
