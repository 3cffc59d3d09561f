package csi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

// publishTimeout is a little less than the kubelet's two minutes, so that its Event gives our cause. Failing sooner would
// cost more, since the kubelet doubles its pause after each failure.
const publishTimeout = 110 * time.Second

// kubeletKeys begins the keys that the kubelet adds to a volume's attributes. Its values replace the pod's own.
const kubeletKeys = "csi.storage.k8s.io/"

// Await returns nil once a pod's directory is published. It says why not if that will never be, or ctx ends first.
type Await func(ctx context.Context, pod types.UID) error

// volumes is the CSI node service.
type volumes struct {
	spec.UnimplementedNodeServer
	*Driver
	await Await
	mu    sync.Mutex
}

func (v *volumes) NodeGetInfo(context.Context, *spec.NodeGetInfoRequest) (*spec.NodeGetInfoResponse, error) {
	return &spec.NodeGetInfoResponse{NodeId: v.Node}, nil
}

func (v *volumes) NodeGetCapabilities(context.Context, *spec.NodeGetCapabilitiesRequest) (*spec.NodeGetCapabilitiesResponse, error) {
	return &spec.NodeGetCapabilitiesResponse{}, nil
}

// NodePublishVolume answers Unavailable to a sound request that it cannot serve, so that the kubelet will unpublish the
// volume. After a final code it would delete its record of the volume. If it has found that record at its own start, as
// after a reboot, it still wants to unpublish and then cannot, and the pod never finishes.
func (v *volumes) NodePublishVolume(ctx context.Context, r *spec.NodePublishVolumeRequest) (*spec.NodePublishVolumeResponse, error) {
	target, pod, err := v.Kubelet.target(r.GetTargetPath())
	if err == nil {
		err = checkRequest(r, pod)
	}
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if _, err := os.Stat(filepath.Dir(target)); err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "the agent cannot see %s; set its --kubelet-dir to the kubelet's --root-dir: %v", r.GetTargetPath(), err)
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	if err := v.await(ctx, pod); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.Mounts.Bind(pod, target, r.GetReadonly()); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	return &spec.NodePublishVolumeResponse{}, nil
}

// checkRequest is given the pod of the target path. Without podInfoOnMount, a pod could write any UID into its attributes.
func checkRequest(r *spec.NodePublishVolumeRequest, pod types.UID) error {
	attributes := r.GetVolumeContext()
	switch {
	case r.GetVolumeId() == "" || r.GetVolumeCapability().GetMount() == nil:
		return errors.New("the request lacks a volume ID, or is not for a mount")
	case attributes[kubeletKeys+"pod.uid"] != string(pod):
		return errors.New("the kubelet has not named the pod; set podInfoOnMount: true on the CSIDriver " + api.CSIDriver)
	case attributes[kubeletKeys+"ephemeral"] != "true":
		return errors.New("the driver serves no PersistentVolume; put csi: {driver: " + api.CSIDriver + "} among the pod's volumes")
	}
	for key := range attributes {
		if !strings.HasPrefix(key, kubeletKeys) {
			return fmt.Errorf("the volume takes no volumeAttributes; remove %.64q", key)
		}
	}
	return nil
}

func (v *volumes) NodeUnpublishVolume(_ context.Context, r *spec.NodeUnpublishVolumeRequest) (*spec.NodeUnpublishVolumeResponse, error) {
	target, _, err := v.Kubelet.target(r.GetTargetPath())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.Mounts.Unbind(target); err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return &spec.NodeUnpublishVolumeResponse{}, nil
}
