package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"zaroz.dev/zaroz/internal/convert"
	"zaroz.dev/zaroz/internal/suggest"
)

var healthChecks = []string{string(convert.HealthPort), string(convert.HealthFile), string(convert.HealthNone)}

func convertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert [FILE | FOLDER]...",
		Short: "Turn Agones' Fleets, GameServers and FleetAutoscalers into Workloads",
		Long: `Turn Agones' Fleets, GameServers and FleetAutoscalers into Workloads.

Read YAML or JSON from the files, or else from standard input, and print YAML. Other
kinds pass through in their order. Whatever is left out or works differently is named
on standard error. No cluster is needed.`,
		Example: `  # A Fleet and its autoscaler
  zaroz convert fleet.yaml autoscaler.yaml >workload.yaml

  # What runs in a cluster
  kubectl get fleets,fleetautoscalers -o yaml | zaroz convert

  # A chart, for a server that goes on sending health pings
  helm template ./chart | zaroz convert --health=file`,
	}
	paths := command.Flags().StringArrayP("filename", "f", nil, "a file or folder to read, as with kubectl; - is standard input")
	health := command.Flags().String("health", string(convert.HealthPort),
		"what replaces Agones' health pings: port probes the first port if it is TCP, file has the program create a file, none adds no probe")
	complete(command, "health", func() []string { return healthChecks })

	command.RunE = func(command *cobra.Command, args []string) error {
		mode := strings.ToLower(strings.TrimSpace(*health))
		if !slices.Contains(healthChecks, mode) {
			return suggest.Unknown("--health", *health, healthChecks)
		}
		files, err := readManifests(append(*paths, args...), command.InOrStdin())
		if err != nil {
			return err
		}
		result, err := convert.Convert(files, convert.Health(mode))
		if err != nil {
			return err
		}
		if _, err := io.WriteString(command.OutOrStdout(), result.Manifest); err != nil {
			return err
		}
		for _, note := range result.Notes {
			command.PrintErrln(note)
		}
		if result.Workloads == 0 {
			command.PrintErrln("No Fleet or GameServer was converted.")
		} else {
			command.PrintErrln("Next, have the server write /zaroz/signals/ready in place of the SDK's Ready, and open the public ports (20000-29999 by default). See docs/agones.md.")
		}
		return nil
	}
	return command
}

// readManifests reads files, the manifests directly in folders, and standard input for - or for no path at all.
func readManifests(paths []string, stdin io.Reader) (files []convert.File, _ error) {
	if len(paths) == 0 {
		if file, ok := stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return nil, errors.New("name the files to convert, or pipe them in")
		}
		paths = []string{"-"}
	}
	for _, path := range paths {
		if path == "-" {
			data, err := io.ReadAll(stdin)
			if err != nil {
				return nil, fmt.Errorf("read standard input: %w", err)
			}
			files = append(files, convert.File{Name: "stdin", Data: data})
			continue
		}
		names, err := manifestsAt(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, convert.File{Name: name, Data: data})
		}
	}
	return files, nil
}

func manifestsAt(path string) (names []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // Reading it gives the error.
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			names = append(names, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s has no .yaml, .yml or .json file", path)
	}
	return names, err
}
