package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func unitAt(name, version string) *api.Unit {
	return &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}, Spec: api.UnitSpec{Workload: "v" + version}}
}

func TestStoreOrdersWritesAndWatch(t *testing.T) {
	// Each step is what happens, and then what the store holds.
	for name, steps := range map[string][][2]string{
		"own write shows at once":     {{"list 5", ""}, {"wrote a 7", "a7"}, {"watch a 6", "a7"}, {"watch a 8", "a8"}},
		"a late answer revives none":  {{"list 5", ""}, {"watch a 6", "a6"}, {"delete a 7", ""}, {"wrote a 6", ""}},
		"an old deletion spares new":  {{"list 5 a", "a5"}, {"wrote a 9", "a9"}, {"delete a 7", "a9"}, {"delete a 10", ""}},
		"a list drops what it lacks":  {{"list 5 a b", "a5 b5"}, {"wrote c 9", "a5 b5 c9"}, {"list 8 b", "b8 c9"}},
		"nothing before a first list": {{"wrote a 7", ""}, {"list 9", ""}},
		"etcd was restored":           {{"list 50 a b", "a50 b50"}, {"list 9 a", "a9"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(nil, &api.Unit{}, &api.UnitList{})
			s.indexKeys = unitIndexKeys
			for _, step := range steps {
				switch f, words := (reflectorStore[*api.Unit]{s}), strings.Fields(step[0]); words[0] {
				case "wrote":
					s.observe(unitAt(words[1], words[2]))
				case "watch":
					require.NoError(t, f.Update(unitAt(words[1], words[2])))
				case "delete":
					require.NoError(t, f.Delete(unitAt(words[1], words[2])))
				case "list":
					var list []any
					for _, name := range words[2:] {
						list = append(list, unitAt(name, words[1]))
					}
					require.NoError(t, f.Replace(list, words[1]))
				}
				var held []string
				for _, u := range s.All() {
					held = append(held, u.Name+u.ResourceVersion)
					assert.Contains(t, s.By(ByWorkload, WorkloadOf(u)), u)
				}
				slices.Sort(held)
				assert.Equal(t, step[1], strings.Join(held, " "), "after %s", step[0])
				assert.Equal(t, len(held), s.Count(ByNode, NodeKey("")))
				assert.LessOrEqual(t, len(s.index), 2*len(held), "index entries are left over")
			}
		})
	}
}
