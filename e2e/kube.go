//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"zaroz.dev/zaroz/api"
)

// These clients act as the cluster's admin. None of them has a cache or a rate limit.
var (
	Config    *rest.Config
	Kube      client.WithWatch
	Clientset *kubernetes.Clientset
)

func connect() (err error) {
	log.SetLogger(logr.Discard())
	if Config, err = clientcmd.BuildConfigFromFlags("", filepath.Join(clusterDir, "kubeconfig")); err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	Config.Dial = ControlPlane.DialContext
	Config.Proxy = noProxy
	Config.QPS = -1
	Config.Wrap(api.LimitNesting)

	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), api.AddToScheme(types)); err != nil {
		return err
	}
	if Kube, err = client.NewWithWatch(Config, client.Options{Scheme: types}); err != nil {
		return err
	}
	Clientset, err = kubernetes.NewForConfig(Config)
	return err
}
