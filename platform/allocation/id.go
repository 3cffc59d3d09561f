package allocation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

func idOf(al *api.Allocation) cluster.Key { return cluster.Key{Namespace: al.Namespace, Name: al.ID()} }

// namesFor returns the object names to try for an id. The first is the id itself, if that is a valid name. The last is
// a digest, for an id that is not, or whose name belongs to an Allocation with another id.
func namesFor(id string) []string {
	sum := sha256.Sum256([]byte(id))
	digest := "id-" + hex.EncodeToString(sum[:16])
	if len(validation.IsDNS1123Subdomain(id)) > 0 {
		return []string{digest}
	}
	return []string{id, digest}
}

// Lookup reads the Allocation with an id from the API server, with its user data. If there is none, it returns nil and
// the name that a new one should get.
func (a *Allocator) Lookup(ctx context.Context, namespace, id string) (found *api.Allocation, freeName string, err error) {
	key := cluster.Key{Namespace: namespace, Name: id}
	if err := a.releaseID(ctx, key); err != nil {
		return nil, "", err
	}
	known := a.Allocations.By(cluster.ByID, key)
	slices.SortFunc(known, oldestFirst)
	var names []string
	for _, al := range known {
		names = append(names, al.Name)
	}
	for i, name := range append(names, namesFor(id)...) {
		al := &api.Allocation{}
		switch err := a.Client.Get(ctx, cluster.Key{Namespace: namespace, Name: name}, al); {
		case client.IgnoreNotFound(err) != nil:
			return nil, "", fmt.Errorf("get the Allocation: %w", err)
		case err == nil && al.ID() == id:
			return al, "", nil
		case err != nil && i >= len(known):
			return nil, name, nil
		}
	}
	return nil, "", ErrOtherRequest
}

// sameRequest reports whether two Allocations ask for the same thing. The layout of the user data does not matter.
func sameRequest(a, b *api.Allocation) bool {
	sameChoice := a.Spec.Key == b.Spec.Key && equality.Semantic.DeepEqual(a.Spec.Selector, b.Spec.Selector)
	return a.Spec.Workload == b.Spec.Workload && (sameChoice || a.Annotations[restoredAnnotation] != "") &&
		reflect.DeepEqual(parse(a.Spec.JSON()), parse(b.Spec.JSON()))
}

func parse(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // No data reads as null.
	return value
}
