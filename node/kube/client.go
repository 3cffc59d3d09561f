package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/gentype"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryclient "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/rest"
	events "k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/connrotation"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/apihealth"
)

// writeTimeout ends a write that the API server neither takes nor refuses.
const writeTimeout = 10 * time.Second

// Client is shared by all that talks to the API server.
type Client struct {
	// Node is the node that the agent serves.
	Node      string
	Core      coreclient.CoreV1Interface
	Discovery discoveryclient.DiscoveryV1Interface
	Events    events.EventRecorder
	Health    *apihealth.Tracker
	// Now is the clock that paces writes and ages offers.
	Now func() time.Time

	zaroz           rest.Interface
	params          runtime.ParameterCodec
	dialer          *connrotation.Dialer
	writes          *prometheus.CounterVec
	log             *slog.Logger
	unitWatchErrors rate.Sometimes
}

// NewClient sends no request, so it works in an outage. writes counts the Reporters' writes by their result.
func NewClient(ctx context.Context, config *rest.Config, node string, writes *prometheus.CounterVec, log *slog.Logger) (*Client, error) {
	scheme := runtime.NewScheme()
	c := &Client{
		Node: node, Health: apihealth.New(log), Now: time.Now, params: runtime.NewParameterCodec(scheme),
		dialer: connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout}).DialContext),
		writes: writes, log: log, unitWatchErrors: rate.Sometimes{Interval: time.Minute},
	}
	config = rest.CopyConfig(config)
	config.Dial = c.dialer.DialContext
	config.QPS = -1 // Each unit has a limit of its own, so that none queues behind another.
	config.Wrap(api.LimitNesting)
	httpClient, err := rest.HTTPClientFor(config)
	if err := errors.Join(err, api.AddToScheme(scheme)); err != nil {
		return nil, fmt.Errorf("configure the API client: %w", err)
	}

	custom := rest.CopyConfig(config)
	custom.APIPath, custom.GroupVersion = "/apis", &api.GroupVersion
	custom.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if c.zaroz, err = rest.RESTClientForConfigAndClient(custom, httpClient); err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	if c.Core, err = coreclient.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.Discovery, err = discoveryclient.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	broadcaster := events.NewBroadcaster(events.WithContext(ctx))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: c.Core.Events("")})
	c.Events = broadcaster.NewRecorder(scheme, corev1.EventSource{Component: api.AgentName, Host: node})
	return c, nil
}

// CloseConnections ends the open connections. The next request makes a new one.
func (c *Client) CloseConnections() { c.dialer.CloseAll() }

func (c *Client) units(namespace string) *gentype.ClientWithList[*api.Unit, *api.UnitList] {
	return gentype.NewClientWithList("units", c.zaroz, c.params, namespace,
		func() *api.Unit { return &api.Unit{} }, func() *api.UnitList { return &api.UnitList{} })
}

func (c *Client) allocations(namespace string) *gentype.ClientWithList[*api.Allocation, *api.AllocationList] {
	return gentype.NewClientWithList("allocations", c.zaroz, c.params, namespace,
		func() *api.Allocation { return &api.Allocation{} }, func() *api.AllocationList { return &api.AllocationList{} })
}

// fields is a part of a patch.
type fields = map[string]any

// patchPodStatus applies a strategic merge patch. The status subresource takes labels and annotations too, so
// the agent needs no right to edit a pod's spec.
func (c *Client) patchPodStatus(ctx context.Context, namespace, name string, patch fields) error {
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = c.Core.Pods(namespace).Patch(ctx, name, types.StrategicMergePatchType, data, metav1.PatchOptions{}, "status")
	}
	return err
}
