package dev

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"zaroz.dev/zaroz/internal/userdata"
	"zaroz.dev/zaroz/node/ports"
)

// Options holds what the user typed, and where to talk to them.
type Options struct {
	// Command is the program to run. Without one, the directory is only served.
	Command []string
	// Dir becomes ZAROZ_DIR. The default is a temporary directory.
	Dir string
	// UserData is JSON, or @ and the name of a file that holds it.
	UserData string
	// Labels are key=value.
	Labels []string
	// Readiness is "signal" or "pod".
	Readiness string
	// IdleAction is "none" or "release". These three are as in a Workload, but a NoShowTimeout of zero is none.
	IdleAction                 string
	IdleTimeout, NoShowTimeout time.Duration
	// PublicPorts are NAME=NUMBER/PROTOCOL. The other three are as in a cluster, and have defaults.
	PublicPorts            []string
	PortPolicy, PublicHost string
	PortRange              ports.Range

	// Input supplies the commands.
	Input io.Reader
	// Typed is true if a person types the Input. Their commands run at once, whereas
	// a script's keep their order and go at a pace that the program can follow.
	Typed bool
	// Stdout and Stderr are the program's. Our own lines go to Stderr.
	Stdout, Stderr io.Writer
}

func parseUserData(text string) (json.RawMessage, error) {
	// People type single quotes out of shell habit, and cmd.exe does not remove them.
	text = unquote(strings.TrimSpace(text), "'")
	name, isFile := strings.CutPrefix(text, "@")
	if !isFile {
		return userdata.Parse([]byte(text))
	}
	saved, err := os.ReadFile(unquote(name, `"'`))
	if err != nil {
		return nil, fmt.Errorf("read user data: %w", err)
	}
	data, err := userdata.Parse(saved)
	if err == nil && data == nil {
		return nil, fmt.Errorf("user data: %s is empty", name)
	}
	return data, err
}

func unquote(text, quotes string) string {
	if n := len(text); n >= 2 && text[0] == text[n-1] && strings.Contains(quotes, text[:1]) {
		return text[1 : n-1]
	}
	return text
}

// labelEdits holds new values, and nil for the labels to remove.
type labelEdits map[string]*string

// parseLabels reads key=value and key-, as kubectl label does, and refuses what a cluster would.
func parseLabels(text string) (labelEdits, error) {
	edits := labelEdits{}
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " ")
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, " = ", "=")) {
		key, value, set := strings.Cut(unquote(word, `"'`), "=")
		key, remove := strings.CutSuffix(key, "-")
		value = unquote(value, `"'`)
		switch {
		case set == remove:
			return nil, fmt.Errorf("bad label %.64q: write key=value, or key- to remove it", word)
		case len(content.IsLabelKey(key)) > 0 || len(content.IsLabelValue(value)) > 0:
			return nil, fmt.Errorf("bad label %.64q: Kubernetes takes up to 63 letters, digits, '-', '_' and '.' "+
				"on each side of the =, with a letter or digit at each end", word)
		case set:
			edits[key] = &value
		default:
			edits[key] = nil
		}
	}
	return edits, nil
}

func (e labelEdits) applyTo(old map[string]string) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, old)
	for key, value := range e {
		if delete(labels, key); value != nil {
			labels[key] = *value
		}
	}
	return labels
}
