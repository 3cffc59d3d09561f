package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// version is set by `make dist`. Other builds use the module version that the go command recorded.
var version string

type versions struct {
	Client   string `json:"clientVersion"`
	Go       string `json:"goVersion"`
	Platform string `json:"platform"`
	// Images has more than one during an upgrade.
	Images []string `json:"serverImages,omitempty"`
}

func (v versions) String() string {
	text := fmt.Sprintf("Client Version: %s (%s, %s)\n", v.Client, v.Go, v.Platform)
	for _, image := range v.Images {
		text += "Server Image: " + image + "\n"
	}
	return text
}

func versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "version",
		Short: "Print this program's version, and the image that the cluster runs",
		Args:  cobra.NoArgs,
	}
	kube, out := bindKubeconfig(command), bindOutput(command)
	clientOnly := command.Flags().Bool("client", false, "do not ask the cluster")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		v := versions{Client: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		if build, ok := debug.ReadBuildInfo(); ok {
			v.Client = cmp.Or(version, build.Main.Version)
		}
		if !*clientOnly {
			v.Images, err = serverImages(command.Context(), kube)
		}
		return cmp.Or(out.print(command, v), err)
	}
	return command
}

func serverImages(ctx context.Context, kube *kubeconfig) (images []string, err error) {
	c, _, err := kube.connect()
	if errors.Is(err, errNoCluster) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Other programs may share the namespace.
	parts, err := labels.Parse(fmt.Sprintf("%s in (%s, %s)", api.PartLabel, api.AgentName, api.ControllerName))
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	system, err := kube.system(ctx, c)
	if err == nil {
		err = c.List(ctx, &pods, client.InNamespace(system), client.MatchingLabelsSelector{Selector: parts})
	}
	if err != nil {
		return nil, fmt.Errorf("ask the cluster, which --client skips: %w", err)
	}
	for _, pod := range pods.Items {
		images = append(images, pod.Spec.Containers[0].Image)
	}
	slices.Sort(images)
	return slices.Compact(images), nil
}
