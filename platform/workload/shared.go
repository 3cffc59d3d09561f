package workload

import (
	"context"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// sharedName returns the name of the two objects that all of a Workload's pods share: the PodDisruptionBudget that
// shields them, and the headless Service that gives them DNS names. The Workload owns neither, because they must last
// while its units drain.
func sharedName(workload string) string { return workload + "-units" }

func sharedKey(workload cluster.Key) cluster.Key {
	return cluster.Key{Namespace: workload.Namespace, Name: sharedName(workload.Name)}
}

func sharedMeta(workload cluster.Key) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: workload.Namespace, Name: sharedName(workload.Name),
		Labels: map[string]string{api.WorkloadLabel: workload.Name, managedBy: api.SliceManager},
	}
}

const managedBy = "app.kubernetes.io/managed-by"

// budgetOf returns the Workload's budget, or nil.
func budgetOf(c *cluster.Cluster, workload cluster.Key) *policyv1.PodDisruptionBudget {
	if budget := c.Budgets.Get(sharedKey(workload)); budget != nil && budget.Labels[managedBy] == api.SliceManager {
		return budget
	}
	return nil
}

// ensureBudgetAndService creates whichever of the two is missing. The budget owns the Service, so both go together.
func ensureBudgetAndService(ctx context.Context, c *cluster.Cluster, workload cluster.Key) error {
	budget, err := ensureBudget(ctx, c, workload)
	if err != nil || c.Services.Get(sharedKey(workload)) != nil {
		return err
	}
	service := &corev1.Service{
		ObjectMeta: sharedMeta(workload),
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack),
			Selector: map[string]string{api.WorkloadLabel: workload.Name},
			// A unit may need its name, or a neighbour's, before it is ready and while it drains.
			PublishNotReadyAddresses: true,
		},
	}
	service.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget", Name: budget.Name, UID: budget.UID,
	}}
	_, err = c.Services.Create(ctx, service)
	return explainNameClash(err, "Service", service.Name)
}

func ensureBudget(ctx context.Context, c *cluster.Cluster, workload cluster.Key) (*policyv1.PodDisruptionBudget, error) {
	if budget := budgetOf(c, workload); budget != nil {
		return budget, nil
	}
	budget, err := c.Budgets.Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: sharedMeta(workload),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{api.WorkloadLabel: workload.Name, api.ShieldLabel: "true"}},
			// maxUnavailable: 0 would be clearer, but it needs pods whose owner can be scaled.
			MinAvailable: new(intstr.FromInt32(math.MaxInt32)),
		},
	})
	if apierrors.IsAlreadyExists(err) {
		// The pool and a request unit that was applied with it may both get here.
		if budget, _ := c.Budgets.Fetch(ctx, sharedKey(workload)); budget != nil && budget.Labels[managedBy] == api.SliceManager {
			return budget, nil
		}
	}
	return budget, explainNameClash(err, "PodDisruptionBudget", sharedName(workload.Name))
}

func explainNameClash(err error, kind, name string) error {
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("another %s is named %s: remove it, or choose another name", kind, name)
	}
	return err
}
