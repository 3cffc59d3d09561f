package record

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv/checkpointtest"
	"zaroz.dev/zaroz/lb"
)

func sampleV1(t testing.TB) []byte {
	content, err := os.ReadFile("testdata/checkpoint/v1/unit.json")
	require.NoError(t, err)
	return content
}

func TestCheckpointVersion1(t *testing.T) {
	r, saved := checkpointtest.RoundTrip[Record](t, sampleV1(t))
	// "dials" was a copy of the probes' periods from the pod's spec, and nothing uses it.
	require.JSONEq(t, regexp.MustCompile(`"dials": *\[[^]]*\],`).ReplaceAllString(string(sampleV1(t)), ""), string(saved))
	require.Equal(t, api.ReasonNotAccepting, r.OutOfSet())
	require.Equal(t, "match-17", r.View("").Allocation.ID)
	require.Equal(t, `{"teams":["<red>"]}`, string(r.View("").UserData))
	require.Equal(t, []lb.PublicPort{{Protocol: lb.UDP, NodePort: 20431, Port: 7777}}, r.Backend().Public)
}

// Whatever a checkpoint holds, the agent must be able to apply it, and must keep its promises about a unit.
func FuzzCheckpoint(f *testing.F) {
	f.Add(sampleV1(f))
	const offer = `"orders":{"offer":{"token":"t"}},"answer":{"token":"t","state":"Accepted"}`
	for _, state := range []string{
		`"answer":{"state":"Accepted"},"container":{"state":"running"}`,
		offer + `,"container":{"id":"new","state":"running"},"pledge":{"container":"old"}`,
		offer + `,"container":{"state":"exited"}`,
		`"pod":{"containers_ready":true},"container":{"state":"running"},"signals":{"full":true}`,
		`"pod":{"containers_ready":true,"leaving":"destroy"},"container":{"state":"running"}`,
		`"drain":"stop","orders":{"drain":{"reason":"replace"}}`,
	} {
		f.Add([]byte(`{"version":1,"state":{` + state + `}}`))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		r, _ := checkpointtest.RoundTrip[Record](t, content)
		if r == nil {
			return
		}
		stored := *r
		r.ApplyRules()
		backend, view, report := r.Backend(), r.View("host"), r.Report("n1", "host", new(int32(0)))
		running := stored.Container.State == Running

		if !running || stored.Signals.Full || stored.Signals.Shutdown || stored.Drain != "" || stored.Pod.Terminating != "" {
			require.False(t, backend.InSet || report.InSet, "a closed unit gets players")
		}
		if stored.Drain != "" {
			require.EqualValues(t, stored.Drain, view.Drain, "the drain notice has changed")
		}
		hasMatch := stored.Answer != nil && stored.Answer.State == api.Accepted && running &&
			stored.Spec.Offer != nil && stored.Spec.Offer.Token == stored.Answer.Token && stored.PendingAccept.Container == stored.Container.ID
		require.Equal(t, hasMatch, view.Allocation != nil)
		require.False(t, hasMatch && report.Quiet, "SIGTERM would cut a match")
	})
}
