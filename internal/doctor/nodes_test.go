package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestChooseNodes(t *testing.T) {
	all := map[string]*corev1.Node{}
	for name, labels := range map[string]map[string]string{
		"alpha": {"os": "linux", "pool": "games"}, "beta": {"os": "linux"}, "gamma": {"os": "windows", "pool": "games"},
	} {
		all[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
	}
	for _, c := range []struct{ nodes, selector, want, err string }{
		{want: "alpha beta"},
		{selector: "pool = games", want: "alpha"},
		{nodes: " Gamma,node/beta beta,", want: "beta gamma"},
		{nodes: "alpha,beta", selector: "!pool", want: "beta"},
		{nodes: "btea", err: "did you mean beta?"},
		{nodes: "worker-7", err: "see kubectl get nodes"},
		{selector: "pool=none", err: "no node matches"},
		{selector: "a b c", err: "--selector"},
	} {
		got, err := chooseNodes(all, Options{Nodes: strings.Split(c.nodes, ","), Selector: c.selector}, &corev1.PodSpec{NodeSelector: map[string]string{"os": "linux"}})
		assert.Equal(t, c.want, strings.Join(got, " "), c)
		if c.err != "" {
			assert.ErrorContains(t, err, c.err)
		}
	}
}
