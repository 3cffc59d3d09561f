// Package testenv gives a test binary a real kube-apiserver and etcd, with Zaroz's CRDs installed. It needs no root.
//
//	func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }
//
//	func TestSomething(t *testing.T) {
//		config, namespace := testenv.Config(t), testenv.Namespace(t)
//	}
//
// The server starts when a test first asks for it, and all tests of the binary share it. It listens on
// loopback only. Its processes and files go when the test binary ends, also after a panic or a kill.
//
// Nothing else of Kubernetes runs: no scheduler, kubelet, garbage collector or other controller. A test plays
// those parts itself. A namespace is never removed, and Nodes and other cluster-wide objects are seen by all tests.
// A test that installs Zaroz therefore gets a server of its own, from [NewCluster].
package testenv
