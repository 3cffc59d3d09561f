package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2/maybe"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/platform/cluster"
)

const (
	serviceName = "zaroz-api"
	// authorityName is that of the Secret with the CA's key, and of the ConfigMap with its certificate.
	authorityName = "zaroz-api-ca"
)

// Identity is a replica's serving certificate. Each replica signs its own with the CA that they share.
type Identity struct {
	cluster *cluster.Cluster
	names   []string
	file    string
	current atomic.Pointer[tls.Certificate]
}

// NewIdentity is good for the Service's names, and for more host names or addresses. file, if not empty,
// keeps the certificate for a restart during an outage.
func NewIdentity(c *cluster.Cluster, more []string, file string) *Identity {
	name := serviceName + "." + c.Namespace
	i := &Identity{cluster: c, file: file, names: append([]string{name + ".svc", name + ".svc.cluster.local", name, serviceName}, more...)}
	if kept, err := tls.LoadX509KeyPair(file, file); err == nil {
		i.current.Store(&kept)
	}
	return i
}

// Ready says whether there is a certificate to serve with.
func (i *Identity) Ready() bool { return i.current.Load() != nil }

func (i *Identity) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if !i.Ready() {
		return nil, errors.New("no certificate yet")
	}
	return i.current.Load(), nil
}

// Run renews the certificate and the CA, and puts either object back if it is deleted, until ctx ends.
func (i *Identity) Run(ctx context.Context) {
	for {
		pause := time.Minute
		if err := i.renew(ctx); err != nil {
			if ctx.Err() == nil && !cluster.Stale(err) && i.cluster.Health.Reachable() {
				slog.Warn("renew the HTTPS API's certificate", "error", err)
			}
			pause = 500 * time.Millisecond
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (i *Identity) renew(ctx context.Context) error {
	ctx, cancel := i.cluster.Health.WhileReachable(ctx)
	defer cancel()
	name := metav1.ObjectMeta{Namespace: i.cluster.Namespace, Name: authorityName}
	secret, published := &corev1.Secret{ObjectMeta: name}, &corev1.ConfigMap{ObjectMeta: name}
	var ca authority
	_, err := controllerutil.CreateOrUpdate(ctx, i.cluster.Client, secret, func() (err error) {
		ca, err = renewAuthority(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], time.Now())
		secret.Data = map[string][]byte{corev1.TLSCertKey: ca.certPEM, corev1.TLSPrivateKeyKey: ca.keyPEM}
		return err
	})
	if err != nil {
		return fmt.Errorf("keep the Secret %s: %w", authorityName, err)
	}
	_, err = controllerutil.CreateOrUpdate(ctx, i.cluster.Client, published, func() error {
		published.Data = map[string]string{"ca.crt": string(ca.certPEM)}
		return nil
	})
	if err != nil {
		return fmt.Errorf("keep the ConfigMap %s: %w", authorityName, err)
	}
	if now := i.current.Load(); now != nil && ca.vouchesFor(now.Leaf, time.Now()) {
		return nil
	}
	bundle, err := ca.issue(i.names, time.Now())
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(bundle, bundle)
	if err != nil {
		return fmt.Errorf("load the new certificate: %w", err)
	}
	i.current.Store(&certificate)
	if i.file == "" {
		return nil
	}
	return maybe.WriteFile(i.file, bundle, 0o600)
}
