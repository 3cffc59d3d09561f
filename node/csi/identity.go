package csi

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"zaroz.dev/zaroz/api"
)

// registrar introduces the driver to the kubelet, and passes its answers on.
type registrar struct {
	registration.UnimplementedRegistrationServer
	answers chan<- error
}

// GetInfo names no endpoint, so the kubelet calls the driver on this socket, by its own path for it.
func (*registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: api.CSIDriver, SupportedVersions: []string{"1.0.0"}}, nil
}

func (r *registrar) NotifyRegistrationStatus(ctx context.Context, s *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	var answer error
	if !s.GetPluginRegistered() {
		answer = fmt.Errorf("the kubelet has refused the driver: %s", s.GetError())
	}
	select {
	case r.answers <- answer:
		return &registration.RegistrationStatusResponse{}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// identity is the service that the CSI spec asks of every driver.
type identity struct {
	spec.UnimplementedIdentityServer
}

func (identity) GetPluginInfo(context.Context, *spec.GetPluginInfoRequest) (*spec.GetPluginInfoResponse, error) {
	var version string
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
	}
	return &spec.GetPluginInfoResponse{Name: api.CSIDriver, VendorVersion: cmp.Or(version, "unknown")}, nil
}

func (identity) GetPluginCapabilities(context.Context, *spec.GetPluginCapabilitiesRequest) (*spec.GetPluginCapabilitiesResponse, error) {
	return &spec.GetPluginCapabilitiesResponse{}, nil
}

func (identity) Probe(context.Context, *spec.ProbeRequest) (*spec.ProbeResponse, error) {
	return &spec.ProbeResponse{}, nil
}
