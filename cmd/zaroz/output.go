package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/internal/suggest"
)

var formats = []string{"text", "json", "yaml"}

// output is the flag -o.
type output string

func bindOutput(command *cobra.Command) *output {
	o := output("text")
	command.Flags().VarP(&o, "output", "o", "one of: "+strings.Join(formats, ", "))
	complete(command, "output", func() []string { return formats })
	return &o
}

func (o *output) String() string { return string(*o) }
func (o *output) Type() string   { return "format" }

func (o *output) Set(text string) error {
	*o = output(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(formats, o.String()) {
		return suggest.Unknown("format", text, formats)
	}
	return nil
}

// print writes one document in the chosen format. It can be called repeatedly.
func (o *output) print(command *cobra.Command, value fmt.Stringer) error {
	text := value.String()
	switch *o {
	case "json":
		encoder := json.NewEncoder(command.OutOrStdout())
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	case "yaml":
		document, err := yaml.Marshal(value)
		if err != nil {
			return err
		}
		text = "---\n" + string(document)
	}
	_, err := fmt.Fprint(command.OutOrStdout(), text)
	return err
}
