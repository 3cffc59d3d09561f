package main

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// refusal is an answer that would be the same if the request were repeated at once.
type refusal struct {
	Code    string `json:"error"`
	Message string
}

func (r *refusal) Error() string { return r.Message }

func refused(err error, code string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

// client calls Zaroz's API and Kubernetes' with the pod's own token.
type client struct {
	account, namespace      string
	zarozNamespace          string
	kubernetesURL, zarozURL string
	kubernetes              *http.Client
	zaroz                   atomic.Pointer[http.Client]
}

func (c *client) setUp() error {
	namespace, err1 := os.ReadFile(filepath.Join(c.account, "namespace"))
	ca, err2 := os.ReadFile(filepath.Join(c.account, "ca.crt"))
	if err := errors.Join(err1, err2); err != nil {
		return fmt.Errorf("run this in a pod with a service account: %w", err)
	}
	c.namespace, c.kubernetes = strings.TrimSpace(string(namespace)), trusting(ca)
	c.zarozURL = cmp.Or(c.zarozURL, "https://zaroz-api."+c.zarozNamespace+".svc")
	c.kubernetesURL, c.zarozURL = strings.TrimRight(c.kubernetesURL, "/"), strings.TrimRight(c.zarozURL, "/")
	return nil
}

// call makes a request of Zaroz. It tries up to five times if it gets no answer, a server error, or the error
// rate-limited.
func (c *client) call(method, path string, request, answer any) error {
	for try := 1; ; try++ {
		web, err := c.connect()
		if err == nil {
			err = c.send(web, method, c.zarozURL+"/v1/namespaces/"+c.namespace+path, request, answer)
		}
		if _, final := errors.AsType[*refusal](err); err == nil || final || try == 5 {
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
	caPath := "/api/v1/namespaces/" + c.zarozNamespace + "/configmaps/zaroz-api-ca"
	if err := c.send(c.kubernetes, http.MethodGet, c.kubernetesURL+caPath, nil, &configMap); err != nil {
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

func (c *client) send(web *http.Client, method, url string, request, answer any) error {
	body, err := c.open(web, method, url, request)
	if err != nil {
		return err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

// open makes a request, and returns the body of a good answer.
func (c *client) open(web *http.Client, method, url string, request any) (io.ReadCloser, error) {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return nil, err
		}
	}
	r, err1 := http.NewRequest(method, url, &body)
	token, err2 := os.ReadFile(filepath.Join(c.account, "token")) // the kubelet renews it
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	response, err := web.Do(r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < 400 {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := &refusal{Message: response.Status}
	_ = json.NewDecoder(response.Body).Decode(problem) // Without a body, the status has to do.
	if response.StatusCode >= 500 || problem.Code == "rate-limited" {
		return nil, fmt.Errorf("%s %s: %s", method, url, problem.Message)
	}
	return nil, fmt.Errorf("%s %s: %w", method, url, problem)
}
