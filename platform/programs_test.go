//go:build full

package platform

import (
	"encoding/pem"
	"net/http/httptest"
	"os/exec"

	"github.com/stretchr/testify/require"
)

// This file serves the tests in which another program calls the HTTPS API. `make test-clients` runs them.

// listen serves the API on loopback, and returns its URL and its CA.
func (f apiFixture) listen() (url string, ca []byte) {
	server := httptest.NewTLSServer(f.handler)
	f.t.Cleanup(server.Close)
	return server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// execute runs a command in a folder, and returns its output.
func (f *fixture) execute(dir string, command ...string) string {
	f.t.Helper()
	cmd := exec.CommandContext(f.ctx, command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(f.t, err, "%s: %s", command, out)
	return string(out)
}
