//go:build full

package platform

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each program in testdata/clients is built in a copy of its folder, with what a generator makes of the OpenAPI file.
func TestGeneratedClientsAllocate(t *testing.T) {
	document, err := filepath.Abs("../docs/openapi/api.yaml")
	require.NoError(t, err)
	for language, run := range map[string]func(m matchmaker, dir, url string) string{
		"go": func(m matchmaker, dir, url string) string {
			m.execute(dir, "go", "tool", "oapi-codegen", "-generate=types,client", "-package=main", "-o=client.go", document)
			m.execute(dir, "go", "build", "-trimpath", "-o=client")
			return m.execute(dir, "./client", url, m.namespace)
		},
		"typescript": func(m matchmaker, dir, url string) string {
			m.execute(dir, "node_modules/.bin/openapi-typescript", document, "--output=api.d.ts")
			m.execute(dir, "node_modules/.bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "main.ts")
			return m.execute(dir, "env", "NODE_EXTRA_CA_CERTS=ca.crt", "node", "main.js", url, m.namespace, m.token)
		},
	} {
		t.Run(language, func(t *testing.T) {
			m, _ := newMatchmaker(t, "cave", "desert", "forest", "harbor")
			for _, u := range m.units() {
				m.patch(&u, "metadata: {labels: {mode: duel, map: "+u.Name+"}}")
			}
			m.sync()
			url, ca := m.listen()
			dir := m.writeFiles(map[string][]byte{"token": []byte(m.token), "ca.crt": ca})
			require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/clients/"+language)))
			assert.Equal(t, `harbor {"players":["ana"]}
desert {"players":["ana"]}
forest {"players":["ana"]}
no-capacity no-match
`, run(m, dir, url))
		})
	}
}
