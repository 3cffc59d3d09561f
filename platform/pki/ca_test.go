package pki

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenewalKeepsClientsTrusting(t *testing.T) {
	now := time.Now()
	first, err := renewAuthority(nil, nil, now.AddDate(-11, 0, 0))
	require.NoError(t, err)
	renewed, err := renewAuthority(first.certPEM, first.keyPEM, now)
	require.NoError(t, err)
	assert.NotEqual(t, first.certPEM, renewed.certPEM, "it was past half of its life")
	same, err := renewAuthority(renewed.certPEM, renewed.keyPEM, now.AddDate(4, 0, 0))
	require.NoError(t, err)
	assert.Equal(t, renewed.certPEM, same.certPEM)

	bundle, err := renewed.issue([]string{"api.example", "192.0.2.1"}, now)
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(bundle, bundle)
	require.NoError(t, err)
	for name, ca := range map[string]authority{"api.example": first, "192.0.2.1": renewed} {
		roots := x509.NewCertPool()
		roots.AddCert(ca.cert)
		_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: now})
		assert.NoError(t, err)
	}

	stranger, err := renewAuthority(nil, nil, now)
	require.NoError(t, err)
	assert.True(t, renewed.isCurrent(pair.Leaf, now))
	assert.False(t, renewed.isCurrent(pair.Leaf, now.Add(certificateLife/2)))
	assert.False(t, stranger.isCurrent(pair.Leaf, now))
}
