// Package api holds the Kubernetes types of the group zaroz.dev, and the labels and annotations that
// users put on pods and Services. The CRDs in deploy/ are generated from it.
//
// One object that cannot be decoded fails the list of its whole kind, and the API server lets through
// times and numbers that Go refuses. Hence the patterns on times, each kind's UnmarshalJSON, and LimitNesting.
//
// +groupName=zaroz.dev
// +versionName=v1
// +kubebuilder:object:generate=true
package api

//go:generate go tool -modfile=../tools/go.mod controller-gen object paths=. crd:generateEmbeddedObjectMeta=true output:crd:dir=../deploy/chart/files/crds
//go:generate go run -C ../tools ./crds ../deploy/chart/files/crds
