package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

const (
	account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	caURL   = "https://kubernetes.default.svc/api/v1/namespaces/zaroz-system/configmaps/zaroz-api-ca"
)

// errRefused marks an answer that would be the same if the request were repeated at once.
var errRefused = errors.New("refused")

// client calls Zaroz's API with the pod's own token.
type client struct {
	base       string
	kubernetes *http.Client
	zaroz      atomic.Pointer[http.Client]
}

func newClient() (*client, error) {
	namespace, err1 := os.ReadFile(account + "namespace")
	ca, err2 := os.ReadFile(account + "ca.crt")
	if err := errors.Join(err1, err2); err != nil {
		return nil, fmt.Errorf("run this in a pod with a service account: %w", err)
	}
	return &client{base: "https://zaroz-api.zaroz-system.svc/v1/namespaces/" + string(namespace), kubernetes: trusting(ca)}, nil
}

// call makes a request. It tries up to five times if it gets no answer, a server error, or the error rate-limited.
func (c *client) call(method, path string, request, answer any) error {
	for try := 1; ; try++ {
		web, err := c.connect()
		if err == nil {
			err = send(web, method, c.base+path, request, answer)
		}
		if err == nil || errors.Is(err, errRefused) || try == 5 {
			return err
		}
		c.zaroz.Store(nil) // the CA may have been renewed
		time.Sleep(time.Second)
	}
}

func (c *client) connect() (*http.Client, error) {
	if web := c.zaroz.Load(); web != nil {
		return web, nil
	}
	var configMap struct{ Data map[string]string }
	if err := send(c.kubernetes, http.MethodGet, caURL, nil, &configMap); err != nil {
		return nil, err
	}
	web := trusting([]byte(configMap.Data["ca.crt"]))
	c.zaroz.Store(web)
	return web, nil
}

// trusting returns an HTTP client that trusts only the given CA.
func trusting(ca []byte) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, IdleConnTimeout: time.Minute}}
}

func send(web *http.Client, method, url string, request, answer any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	r, err1 := http.NewRequest(method, url, &body)
	token, err2 := os.ReadFile(account + "token") // the kubelet renews it
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	r.Header.Set("Authorization", "Bearer "+string(token))
	response, err := web.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= 500, response.StatusCode == http.StatusTooManyRequests && bytes.Contains(text, []byte(`"rate-limited"`)):
		return fmt.Errorf("%s %s: %s", method, url, text)
	case response.StatusCode >= 400:
		return fmt.Errorf("%s %s: %w: %s", method, url, errRefused, text)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(text, answer)
}
