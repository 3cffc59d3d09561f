package allocation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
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
	t := a.lookups.join(&turn{namespace: namespace, since: a.Clock.Now()})
	defer a.lookups.leave(t)
	select {
	case <-t.granted:
	case <-ctx.Done():
		return nil, "", context.Cause(ctx)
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

// requestAnnotation holds the digest of the user data that an HTTPS request came with, which an edit may have replaced.
const requestAnnotation = "zaroz.dev/request"

// sameRequest reports whether want asks for what known once did. A restored Allocation knows only its workload.
func sameRequest(known, want *api.Allocation) bool {
	a, b := &known.Spec, &want.Spec
	sameChoice := a.Key == b.Key && a.Join == b.Join && equality.Semantic.DeepEqual(a.Choices(), b.Choices())
	sameData := cmp.Or(known.Annotations[requestAnnotation], digestOf(a.JSON())) == digestOf(b.JSON())
	return a.Workload == b.Workload && (sameChoice && sameData || known.Annotations[restoredAnnotation] != "")
}

// digestOf returns a digest of user data to which its layout does not matter.
func digestOf(data []byte) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value)     // No data reads as null.
	text, _ := json.Marshal(value) // It has just been decoded.
	return api.UserData{Text: string(text)}.Digest()
}
