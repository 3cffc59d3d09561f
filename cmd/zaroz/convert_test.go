package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConvertReadsFoldersAndStandardInput(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "our fleets")
	run := func(stdin string, args ...string) (manifest, notes string, err error) {
		var out, errOut strings.Builder
		root := rootCommand(&out)
		root.SetIn(strings.NewReader(stdin))
		root.SetErr(&errOut)
		root.SetArgs(append([]string{"convert"}, args...))
		err = root.Execute()
		return out.String(), errOut.String(), err
	}
	require.NoError(t, os.Mkdir(dir, 0o700))
	_, _, err := run("", dir)
	require.ErrorContains(t, err, "has no .yaml, .yml or .json file")

	const fleet = "{apiVersion: agones.dev/v1, kind: Fleet, metadata: {name: duel}, spec: {template: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}}}"
	const scaler = "{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler, spec: {fleetName: duel, policy: {type: Buffer, buffer: {bufferSize: 2, maxReplicas: 9}}}}"
	for name, text := range map[string]string{"a.yaml": "kind: Secret", "b.YML": fleet, "README.md": "Our fleets"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	manifest, notes, err := run(scaler, "-f", dir, "-", "--health", "File")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^kind: Secret\n---\napiVersion: zaroz.dev/v1\n.*spare: 2\n.*/run/health/ping`, manifest)
	assert.Regexp(t, `^.*b\.YML:1: Fleet duel: .*\nNext, .*\n$`, notes)

	manifest, notes, err = run(scaler)
	require.NoError(t, err)
	assert.Empty(t, manifest)
	assert.Regexp(t, `^stdin:1: .*convert the two together\nNo Fleet or GameServer was converted.\n$`, notes)

	manifest, _, err = run("kind: Fleet", dir, "-")
	require.ErrorContains(t, err, "stdin:1")
	assert.Empty(t, manifest, "half a manifest could be applied by mistake")
}
