// Package pki keeps the certificates of the HTTPS API. All replicas share one CA, which is stored in a Secret and
// published in a ConfigMap, and each replica signs its own serving certificate with it.
//
// Renewing the CA keeps its key, so clients go on trusting it. The package has no locks.
package pki
