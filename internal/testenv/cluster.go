package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cluster is an API server as its administrator sees it, also through programs such as kubectl and Helm.
type Cluster struct {
	Client client.WithWatch
	Config *rest.Config
	// Kubeconfig is the path of a file.
	Kubeconfig string

	t testing.TB
}

// NewCluster starts a server that only this test uses. It has no CRDs.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	s := new(server)
	t.Cleanup(s.stop)
	require.NoError(t, s.start(), "starting the test's API server")
	return s.cluster(t)
}

// SharedCluster returns the server that all tests of the binary share.
func SharedCluster(t testing.TB) *Cluster {
	t.Helper()
	return running(t).cluster(t)
}

func (s *server) cluster(t testing.TB) *Cluster {
	c := &Cluster{Client: s.client, Config: rest.CopyConfig(s.config), Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), t: t}
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: s.config.Host, CertificateAuthorityData: s.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: s.config.CertData, ClientKeyData: s.config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, c.Kubeconfig))
	return c
}

// Try runs a program that scripts/tools.sh installs, and returns its standard output. An error has the rest.
func (c *Cluster) Try(program string, args ...string) (string, error) {
	// With nothing else in its environment, the program can find no other cluster, and no settings of the user.
	return run([]string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + filepath.Dir(c.Kubeconfig), "PATH=" + os.Getenv("PATH")}, program, args...)
}

// Run is Try for a program that must succeed.
func (c *Cluster) Run(program string, args ...string) string {
	c.t.Helper()
	output, err := c.Try(program, args...)
	require.NoError(c.t, err, output)
	return output
}

// Offline is [Cluster.Try] for a command that needs no cluster, such as helm template.
func Offline(program string, args ...string) (string, error) {
	return run([]string{"KUBECONFIG=" + os.DevNull}, program, args...)
}

func run(env []string, program string, args ...string) (string, error) {
	path, err := tool(program)
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd := exec.Command(path, args...)
	cmd.Env, cmd.Stderr = env, &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", program, err, &stderr)
	}
	return string(output), err
}
