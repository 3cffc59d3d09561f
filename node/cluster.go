package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	typeddiscoveryv1 "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/rest"
	events "k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/connrotation"

	"zaroz.dev/zaroz/api"
)

// writeTimeout ends a write that a sick API server neither takes nor refuses.
const writeTimeout = 10 * time.Second

// cluster is the agent's line to the API server.
type cluster struct {
	core      typedcorev1.CoreV1Interface
	discovery rest.Interface
	zaroz     rest.Interface
	events    events.EventRecorder
	dialer    *connrotation.Dialer
	reach     reach
}

// connect makes the clients. It sends nothing, so it works in an outage.
func connect(ctx context.Context, node string) (*cluster, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("find the API server: %w", err)
	}
	return newCluster(ctx, config, node)
}

func newCluster(ctx context.Context, config *rest.Config, node string) (*cluster, error) {
	c := &cluster{dialer: connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout}).DialContext)}
	config.Dial = c.dialer.DialContext
	config.QPS = -1 // each unit has a limit of its own, so that none queues behind another
	config.Wrap(api.LimitNesting)
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("configure the API client: %w", err)
	}

	scheme := runtime.NewScheme()
	if err := errors.Join(api.AddToScheme(scheme), corev1.AddToScheme(scheme), discoveryv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	custom := rest.CopyConfig(config)
	custom.APIPath, custom.GroupVersion = "/apis", &api.GroupVersion
	custom.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if c.zaroz, err = rest.RESTClientForConfigAndClient(custom, client); err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	if c.core, err = typedcorev1.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	discovery, err := typeddiscoveryv1.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	c.discovery = discovery.RESTClient()

	broadcaster := events.NewBroadcaster(events.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: c.core.Events("")})
	c.events = broadcaster.NewRecorder(scheme, corev1.EventSource{Component: api.AgentName, Host: node})
	return c, nil
}

// fields is a part of a patch.
type fields = map[string]any

// patchPodStatus applies a strategic merge patch. The status subresource takes annotations too, which
// spares the agent the right to edit a pod's spec.
func (c *cluster) patchPodStatus(ctx context.Context, namespace, name string, patch fields) error {
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = c.core.Pods(namespace).Patch(ctx, name, types.StrategicMergePatchType, data, metav1.PatchOptions{}, "status")
	}
	return err
}
