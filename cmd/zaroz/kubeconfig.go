package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
)

var errNoCluster = errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")

// kubeconfig finds a cluster as kubectl does, with kubectl's flags.
type kubeconfig struct {
	rules           *clientcmd.ClientConfigLoadingRules
	overrides       clientcmd.ConfigOverrides
	systemNamespace string
}

func bindKubeconfig(command *cobra.Command) *kubeconfig {
	k := &kubeconfig{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	flags := command.Flags()
	clientcmd.BindOverrideFlags(&k.overrides, flags, clientcmd.RecommendedConfigOverrideFlags(""))
	// Hide the rare flags, as kubectl does, so that the help shows the command's own.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "as", "request-timeout"}, flag.Name)
	})
	flags.Lookup("request-timeout").Usage = "how long to wait for one answer of the API server; 0 means 30s"
	flags.StringVar(&k.rules.ExplicitPath, "kubeconfig", "", "the kubeconfig file; kubectl's other connection flags work too")
	flags.StringVar(&k.systemNamespace, "system-namespace", "", "the namespace that Zaroz is installed in (default: found in the cluster)")
	complete(command, "context", k.contexts)
	return k
}

// system returns the namespace that Zaroz is installed in. Unless the flag names it, that is the one in the agents'
// ClusterRoleBinding. A search for their DaemonSet would need more permissions, and any tenant could plant one.
func (k *kubeconfig) system(ctx context.Context, c client.Reader) (string, error) {
	if name := tidy(k.systemNamespace); name != "" {
		return name, nil
	}
	var binding rbacv1.ClusterRoleBinding
	if err := c.Get(ctx, client.ObjectKey{Name: api.AgentName}, &binding); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("find Zaroz's namespace: %w", err)
	}
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind && subject.Name == api.AgentName {
			return subject.Namespace, nil
		}
	}
	return "zaroz-system", nil
}

func tidy(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (k *kubeconfig) contexts() []string {
	config, err := k.rules.Load()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(config.Contexts))
}

// connect returns a client, and the namespace that the flags or the context name.
func (k *kubeconfig) connect() (client.Reader, string, error) {
	config, namespace, err := k.load()
	if err != nil {
		return nil, "", err
	}
	c, err := newClient(config)
	return c, namespace, err
}

func (k *kubeconfig) load() (*rest.Config, string, error) {
	if name, known := k.overrides.CurrentContext, k.contexts(); name != "" && len(known) > 0 && !slices.Contains(known, name) {
		return nil, "", suggest.Unknown("context", name, known)
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &k.overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errNoCluster
	} else if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, "", err
	}
	config.QPS, config.Timeout = -1, cmp.Or(config.Timeout, 30*time.Second)
	return config, namespace, nil
}

func newClient(config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.Wrap(api.LimitNesting)
	// The libraries also return every error that they log.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), api.AddToScheme(types)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: types})
}

// complete registers the shell completion of a flag's values.
func complete(command *cobra.Command, flag string, values func() []string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	}))
}
