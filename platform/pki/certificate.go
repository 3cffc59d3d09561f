package pki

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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/internal/apihealth"
)

const (
	serviceName = "zaroz-api"
	// caName names both the Secret with the CA's key and the ConfigMap with its certificate.
	caName = "zaroz-api-ca"
)

// Certificate is one replica's serving certificate. Set its fields, and call Run.
type Certificate struct {
	Client client.Client
	Health *apihealth.Tracker
	// Namespace is where Zaroz is installed.
	Namespace string
	// ExtraNames are host names or addresses that it is valid for, besides the names of the Service.
	ExtraNames []string
	// File, if set, keeps the certificate, so that a replica which restarts during an outage can still serve.
	File string

	current atomic.Pointer[tls.Certificate]
}

// Ready reports whether there is a certificate to serve with.
func (c *Certificate) Ready() bool { return c.current.Load() != nil }

// Get is for tls.Config.GetCertificate.
func (c *Certificate) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if !c.Ready() {
		return nil, errors.New("no certificate yet")
	}
	return c.current.Load(), nil
}

// Run renews the certificate and the CA until ctx ends. It recreates the Secret and the ConfigMap if they are deleted.
func (c *Certificate) Run(ctx context.Context) {
	if kept, err := tls.LoadX509KeyPair(c.File, c.File); err == nil {
		c.current.Store(&kept)
	}
	for ctx.Err() == nil {
		pause := time.Minute
		if err := c.renew(ctx); err != nil {
			// A conflict only means that another replica wrote first.
			if ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && c.Health.Reachable() {
				slog.Warn("renew the HTTPS API's certificate", "error", err)
			}
			pause = 500 * time.Millisecond
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (c *Certificate) renew(ctx context.Context) error {
	ctx, cancel := c.Health.WhileReachable(ctx)
	defer cancel()
	name := metav1.ObjectMeta{Namespace: c.Namespace, Name: caName}
	secret, published := &corev1.Secret{ObjectMeta: name}, &corev1.ConfigMap{ObjectMeta: name}
	var ca authority
	_, err := controllerutil.CreateOrUpdate(ctx, c.Client, secret, func() (err error) {
		ca, err = renewAuthority(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], time.Now())
		secret.Data = map[string][]byte{corev1.TLSCertKey: ca.certPEM, corev1.TLSPrivateKeyKey: ca.keyPEM}
		return err
	})
	if err != nil {
		return fmt.Errorf("keep the Secret %s: %w", caName, err)
	}
	_, err = controllerutil.CreateOrUpdate(ctx, c.Client, published, func() error {
		published.Data = map[string]string{"ca.crt": string(ca.certPEM)}
		return nil
	})
	if err != nil {
		return fmt.Errorf("keep the ConfigMap %s: %w", caName, err)
	}
	if now := c.current.Load(); now != nil && ca.isCurrent(now.Leaf, time.Now()) {
		return nil
	}
	service := serviceName + "." + c.Namespace
	bundle, err := ca.issue(append([]string{service + ".svc", service + ".svc.cluster.local", service, serviceName}, c.ExtraNames...), time.Now())
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(bundle, bundle)
	if err != nil {
		return fmt.Errorf("load the new certificate: %w", err)
	}
	c.current.Store(&certificate)
	if c.File == "" {
		return nil
	}
	return maybe.WriteFile(c.File, bundle, 0o600)
}
