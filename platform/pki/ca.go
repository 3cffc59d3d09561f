package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	certificateLife = 90 * 24 * time.Hour
	// clockSkew is how far a client's clock may be behind.
	clockSkew = time.Hour
)

// authority is the CA: its certificate and its key.
type authority struct {
	certPEM, keyPEM []byte
	cert            *x509.Certificate
	key             crypto.Signer
}

// renewAuthority makes a CA if there is none, and signs it again after half of its ten years. The key stays the same,
// so a client with the old certificate has five years to fetch the new one.
func renewAuthority(certPEM, keyPEM []byte, now time.Time) (ca authority, err error) {
	if len(certPEM)+len(keyPEM) == 0 {
		if ca.key, ca.keyPEM, err = newKey(); err != nil {
			return ca, err
		}
	} else {
		pair, err := tls.X509KeyPair(certPEM, keyPEM)
		if err != nil {
			return ca, fmt.Errorf("read the CA (delete the Secret to get a new one): %w", err)
		}
		ca = authority{certPEM, keyPEM, pair.Leaf, pair.PrivateKey.(crypto.Signer)}
		if inFirstHalfOfLife(ca.cert, now) {
			return ca, nil
		}
	}
	if ca.cert, err = cert.NewSelfSignedCACert(cert.Config{CommonName: caName, NotBefore: now.Add(-clockSkew)}, ca.key); err != nil {
		return ca, fmt.Errorf("sign the CA: %w", err)
	}
	ca.certPEM, err = cert.EncodeCertificates(ca.cert)
	return ca, err
}

func inFirstHalfOfLife(c *x509.Certificate, now time.Time) bool {
	return now.Sub(c.NotBefore) < c.NotAfter.Sub(now)
}

// isCurrent reports whether this CA signed a serving certificate, and it is not yet due for renewal.
func (ca authority) isCurrent(leaf *x509.Certificate, now time.Time) bool {
	return inFirstHalfOfLife(leaf, now) && leaf.CheckSignatureFrom(ca.cert) == nil
}

// issue returns a serving certificate and its key, as PEM.
func (ca authority) issue(names []string, now time.Time) ([]byte, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: serviceName}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(certificateLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	key, keyPEM, err := newKey()
	if err != nil {
		return nil, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, fmt.Errorf("sign the serving certificate: %w", err)
	}
	certPEM, err := cert.EncodeCertificates(&x509.Certificate{Raw: signed})
	return append(certPEM, keyPEM...), err
}

func newKey() (crypto.Signer, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("make a key: %w", err)
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, encoded, err
}
