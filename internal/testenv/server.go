package testenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// startTimeout is generous, because the tests of many packages start their servers at once.
const startTimeout = 5 * time.Minute

// launcher stands in for a binary, to record the process id that envtest does not reveal.
const launcher = `#!/bin/sh
echo $$ >"$0.pid"
exec "$0.real" "$@" 2>"$0.log"
`

// cleaner waits for its standard input to close, which the kernel does however the test binary ends.
// It then kills the servers and removes their directory, $1.
const cleaner = `read -r _; kill -KILL $(cat "$1"/*.pid); rm -rf "$1" || { sleep 1; rm -rf "$1"; }`

// server is a kube-apiserver with its etcd.
type server struct {
	config *rest.Config
	client client.WithWatch

	cleaner *exec.Cmd
	alive   io.Closer // the cleaner's standard input
}

// start starts the server, and installs the CRDs in those folders.
func (s *server) start(crds ...string) error {
	log.SetLogger(logr.Discard()) // Without a logger, controller-runtime prints a stack trace after 30 s.
	dir, err := os.MkdirTemp("", "zaroz-testenv-")
	if err != nil {
		return err
	}
	if err := s.startCleaner(dir); err != nil {
		return err
	}
	for _, name := range []string{"etcd", "kube-apiserver"} {
		if err := writeLauncher(dir, name); err != nil {
			return err
		}
	}

	etcd := &envtest.Etcd{Path: filepath.Join(dir, "etcd"), DataDir: filepath.Join(dir, "data")}
	apiServer := &envtest.APIServer{Path: filepath.Join(dir, "kube-apiserver"), CertDir: dir}
	apiServer.Configure().
		// With these two, the server needs no network interface but loopback.
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16").
		Set("enable-priority-and-fairness", "false")
	env := &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{Etcd: etcd, APIServer: apiServer},
		ControlPlaneStartTimeout: startTimeout,
		UseExistingCluster:       new(false), // The environment must never point a test at a real cluster.
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: crds, ErrorIfPathMissing: true, MaxTime: startTimeout},
	}
	// envtest makes a directory with certificates for webhooks, which no test uses.
	defer func() { _ = env.WebhookInstallOptions.Cleanup() }()
	if s.config, err = env.Start(); err != nil {
		output, _ := os.ReadFile(apiServer.Path + ".log")
		return fmt.Errorf("%w\n%s", err, output[max(0, len(output)-2000):])
	}
	s.config.QPS = -1
	if s.client, err = newClient(s.config); err != nil {
		return err
	}
	return s.backdateCRDs(env.CRDs)
}

// backdateCRDs saves time: for five seconds after a CRD is established, the API server delays each create by two.
func (s *server) backdateCRDs(crds []*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := s.client.Get(context.Background(), client.ObjectKeyFromObject(crd), crd); err != nil {
			return err
		}
		patch := client.MergeFrom(crd.DeepCopy())
		for i := range crd.Status.Conditions {
			crd.Status.Conditions[i].LastTransitionTime.Time = time.Now().Add(-time.Hour)
		}
		if err := s.client.Status().Patch(context.Background(), crd, patch); err != nil {
			return err
		}
		// The controller relies on that delay for one thing: no object is created in the same second as its CRD.
		time.Sleep(time.Until(crd.CreationTimestamp.Add(time.Second)))
	}
	return nil
}

func (s *server) startCleaner(dir string) (err error) {
	cmd := exec.Command("sh", "-c", cleaner, "sh", dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not end it together with the tests.
	if s.alive, err = cmd.StdinPipe(); err != nil {
		return err
	}
	s.cleaner = cmd
	return cmd.Start()
}

// stop kills the server, which has nothing worth a graceful shutdown.
func (s *server) stop() {
	if s.cleaner != nil {
		_ = s.alive.Close()
		_ = s.cleaner.Wait()
	}
}

// tool returns the path of a program, which is where scripts/tools.sh installs it, or else on the PATH.
func tool(name string) (string, error) {
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	tools := filepath.Join(cache, "zaroz-kubernetes", "bin")
	binary, err := exec.LookPath(filepath.Join(tools, name))
	if err != nil {
		binary, err = exec.LookPath(name)
	}
	if err != nil {
		return "", fmt.Errorf("%s is neither in %s nor on the PATH: run `make test-unit` once, which installs it", name, tools)
	}
	return binary, nil
}

// writeLauncher puts a launcher for the named binary into dir.
func writeLauncher(dir, name string) error {
	binary, err := tool(name)
	if err != nil {
		return err
	}
	if err := os.Symlink(binary, filepath.Join(dir, name+".real")); err != nil {
		return err
	}
	// A child that is forked while the file is open for writing would make it fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(filepath.Join(dir, name), []byte(launcher), 0o700)
}

// deployPath returns the path of a file under deploy/. A test runs in its package's directory, which is below go.mod.
func deployPath(name string) (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, "deploy", name), nil
		}
	}
	return "", cmp.Or(err, errors.New("no go.mod is above the working directory"))
}
