package record

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/userdata"
	"zaroz.dev/zaroz/lb"
)

func (info *PodInfo) readAnnotations(annotations map[string]string, containers []corev1.Container) {
	info.Errors = map[string]error{}

	data, err := userdata.Parse([]byte(annotations[api.UserDataAnnotation]))
	info.UserData, info.Errors[api.UserDataAnnotation] = string(data), err

	info.PublicPorts, info.Errors[api.PublicPortsAnnotation] = parsePublicPorts(annotations[api.PublicPortsAnnotation], info.Ports)

	info.IgnorePorts, info.Errors[api.IgnorePortsAnnotation] = ignoredPorts(annotations, containers, info.PublicPorts)
	info.QuietAfter, info.Errors[api.QuietAfterAnnotation] = parseQuietAfter(annotations[api.QuietAfterAnnotation])
	source, err := api.ParseEither(annotations[api.ActivityAnnotation], api.ActivityBySignal, api.ActivityByTraffic)
	info.ByTraffic, info.Errors[api.ActivityAnnotation] = source == api.ActivityByTraffic, err
	info.ReleaseAfter, info.Errors[api.ReleaseAfterAnnotation] = parseTimeout(annotations[api.ReleaseAfterAnnotation])
	info.NoShowTimeout, info.Errors[api.NoShowTimeoutAnnotation] = parseTimeout(annotations[api.NoShowTimeoutAnnotation])

	name, err := parseContainer(annotations[api.ContainerAnnotation], containers)
	if info.Errors[api.ContainerAnnotation] = err; name != "" {
		info.Container = name
	}
}

func parsePublicPorts(text string, ports []lb.Port) ([]lb.Port, error) {
	var known []string
	for _, p := range ports {
		known = append(known, p.Name)
	}
	var public []lb.Port
	for _, name := range api.SplitNames(text) {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no TCP or UDP container port is named %.64q; the pod has %q", name, known)
		}
		if !slices.Contains(public, ports[i]) {
			public = append(public, ports[i])
		}
	}
	return public, nil
}

// parseContainer returns the container that text names, or nothing if text is blank.
func parseContainer(text string, containers []corev1.Container) (string, error) {
	var known []string
	for _, c := range containers {
		known = append(known, c.Name)
	}
	name := strings.Join(api.SplitNames(text), " ")
	if name != "" && !slices.Contains(known, name) {
		return "", fmt.Errorf("no container is named %.64q; the pod has %q", name, known)
	}
	return name, nil
}
