package node

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"zaroz.dev/zaroz/api"
)

// watch follows the one Unit by name until ctx ends. The API server indexes watches on custom resources
// by nothing else, so a watch by node would have every write weighed against every node's watch.
//
// It fills the feed itself. A reflector would cost each unit two more goroutines, with their stacks.
func (r *reporter) watch(ctx context.Context) {
	const failuresToLog = 5
	for backoff, failures := watchBackoff, 0; ctx.Err() == nil; {
		r.agent.cluster.reach.await(ctx)
		lasted, err := r.listAndWatch(ctx)
		if lasted > watchBackoff.Cap {
			backoff, failures = watchBackoff, 0
			continue
		}
		if failures++; failures == failuresToLog {
			r.log.Warn("cannot watch the Unit; trying again", "error", err)
		}
		bell(nil).wait(ctx, backoff.Step())
	}
}

// listAndWatch returns how long the watch was open, and why it has ended.
func (r *reporter) listAndWatch(ctx context.Context) (time.Duration, error) {
	p := r.snapshot().Pod
	byName := func() *rest.Request {
		return r.agent.cluster.zaroz.Get().Namespace(p.Namespace).Resource("units").Param("fieldSelector", "metadata.name="+p.Name)
	}
	var list api.UnitList
	if err := byName().Do(ctx).Into(&list); err != nil {
		return 0, err
	}
	var items []any
	for i := range list.Items {
		items = append(items, &list.Items[i])
	}
	_ = r.feed.Replace(items, "") // a feed's methods cannot fail

	stream, err := byName().Param("watch", "true").Param("resourceVersion", list.ResourceVersion).Stream(ctx)
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	opened := time.Now()
	for events := json.NewDecoder(stream); err == nil; {
		err = r.takeEvent(events)
	}
	return time.Since(opened), err
}

func (r *reporter) takeEvent(events *json.Decoder) error {
	var event struct {
		Type   watch.EventType
		Object json.RawMessage
	}
	if err := events.Decode(&event); err != nil {
		return err
	}
	if event.Type == watch.Error {
		return fmt.Errorf("the API server ended the watch: %.300s", event.Object)
	}
	object := &api.Unit{}
	if err := json.Unmarshal(event.Object, object); err != nil {
		return fmt.Errorf("read the Unit: %w", err)
	}
	if event.Type == watch.Deleted {
		return r.feed.Delete(object)
	}
	return r.feed.Update(object)
}
