package node

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	p := r.snapshot().Pod
	w := unitWatch{client: r.agent.cluster.zaroz, namespace: p.Namespace, name: p.Name, feed: r.feed}
	for backoff, failures := watchBackoff, 0; ctx.Err() == nil; {
		r.agent.cluster.reach.await(ctx)
		lasted, err := w.follow(ctx)
		if lasted > watchBackoff.Cap {
			backoff, failures = watchBackoff, 0
			pauseBeforeResuming(ctx)
			continue
		}
		if failures++; failures == failuresToLog {
			r.log.Warn("cannot watch the Unit; trying again", "error", err)
		}
		bell(nil).wait(ctx, backoff.Step())
	}
}

// unitWatch is a watch on one Unit that outlasts its connections.
type unitWatch struct {
	client          rest.Interface
	namespace, name string
	feed            *feed[*api.Unit, *api.Unit]
	// version is the resource version to resume from. It is empty if a list must come first.
	version string
}

func (w *unitWatch) request() *rest.Request {
	return w.client.Get().Namespace(w.namespace).Resource("units").Param("fieldSelector", "metadata.name="+w.name)
}

// follow opens one watch, and returns how long it was open and why it has ended.
func (w *unitWatch) follow(ctx context.Context) (time.Duration, error) {
	if w.version == "" {
		if err := w.list(ctx); err != nil {
			return 0, err
		}
	}
	// Without bookmarks, the version of a Unit that seldom changes would soon be too old to resume from.
	stream, err := w.request().Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", w.version).Stream(ctx)
	if err != nil {
		if apierrors.IsGone(err) || apierrors.IsResourceExpired(err) || apierrors.IsNotFound(err) ||
			apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
			w.version = ""
		}
		return 0, err
	}
	defer stream.Close()
	opened := time.Now()
	for events := json.NewDecoder(stream); err == nil; {
		err = w.takeEvent(events)
	}
	return time.Since(opened), err
}

func (w *unitWatch) list(ctx context.Context) error {
	var list api.UnitList
	if err := w.request().Do(ctx).Into(&list); err != nil {
		return err
	}
	var items []any
	for i := range list.Items {
		items = append(items, &list.Items[i])
	}
	w.version = list.ResourceVersion
	return w.feed.Replace(items, "")
}

func (w *unitWatch) takeEvent(events *json.Decoder) error {
	var event struct {
		Type   watch.EventType
		Object json.RawMessage
	}
	if err := events.Decode(&event); err != nil {
		return err
	}
	// Only a list gets past an event that cannot be taken.
	w.version = ""
	if event.Type == watch.Error {
		return fmt.Errorf("the API server ended the watch: %.300s", event.Object)
	}
	object := &api.Unit{}
	if err := json.Unmarshal(event.Object, object); err != nil {
		return fmt.Errorf("read the Unit: %w", err)
	}
	w.version = object.ResourceVersion
	switch event.Type {
	case watch.Bookmark:
		return nil
	case watch.Deleted:
		return w.feed.Delete(object)
	}
	return w.feed.Update(object)
}
