package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

func claimName(template string, u *api.Unit) string { return template + "-" + u.Name }

// claimLabels tie a claim to its unit. A claim has no owner reference, so the garbage collector never deletes saved
// data.
func claimLabels(u *api.Unit) labels.Set {
	return labels.Set{api.WorkloadLabel: u.Spec.Workload, api.KeyLabel: u.Name}
}

// noPruneAnnotations keep GitOps tools from deleting a claim. It may have their labels from its template, and yet it is
// in no repository.
var noPruneAnnotations = map[string]string{
	"argocd.argoproj.io/sync-options":    "Prune=false,Delete=false",
	"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
	"kustomize.toolkit.fluxcd.io/prune":  "disabled",
	"helm.sh/resource-policy":            "keep",
}

// ensureClaims creates a request unit's missing claims. It refuses a claim that merely has the right name, because the
// caller chooses the key and so the name.
func (r units) ensureClaims(ctx context.Context, w *api.Workload, u *api.Unit) error {
	for _, template := range w.Spec.VolumeClaimTemplates {
		claim := &corev1.PersistentVolumeClaim{}
		key := cluster.Key{Namespace: u.Namespace, Name: claimName(template.Name, u)}
		err := r.Client.Get(ctx, key, claim)
		if apierrors.IsNotFound(err) {
			claim.ObjectMeta = metav1.ObjectMeta{
				Namespace: key.Namespace, Name: key.Name,
				Labels: labels.Merge(template.Labels, claimLabels(u)), Annotations: labels.Merge(noPruneAnnotations, template.Annotations),
			}
			claim.Spec = *template.Spec.DeepCopy()
			err = r.Client.Create(ctx, claim)
		}
		switch {
		case err != nil:
			return fmt.Errorf("create the volume claim %s: %w", key.Name, err)
		case claim.DeletionTimestamp != nil:
			return fmt.Errorf("the volume claim %s is still being deleted", key.Name)
		case !claimLabels(u).AsSelector().Matches(labels.Set(claim.Labels)):
			return fmt.Errorf("the volume claim %s is not this unit's: choose another key, or label the claim %s", key.Name, claimLabels(u))
		}
	}
	return nil
}

// protectClaims adds noPruneAnnotations to those of a Workload's claims that lack them.
func protectClaims(ctx context.Context, c client.Client, w *api.Workload) error {
	if len(w.Spec.VolumeClaimTemplates) == 0 {
		return nil
	}
	var claims corev1.PersistentVolumeClaimList
	if err := c.List(ctx, &claims, client.InNamespace(w.Namespace), client.MatchingLabels{api.WorkloadLabel: w.Name}); err != nil {
		return fmt.Errorf("list volume claims: %w", err)
	}
	var errs []error
	for _, claim := range claims.Items {
		if annotations := labels.Merge(noPruneAnnotations, claim.Annotations); claim.Labels[api.KeyLabel] != "" && len(annotations) > len(claim.Annotations) {
			patch := client.MergeFrom(claim.DeepCopy())
			claim.Annotations = annotations
			errs = append(errs, c.Patch(ctx, &claim, patch))
		}
	}
	return errors.Join(errs...)
}

func (r units) claimsOf(ctx context.Context, u *api.Unit) ([]corev1.PersistentVolumeClaim, error) {
	var claims corev1.PersistentVolumeClaimList
	if err := r.Client.List(ctx, &claims, client.InNamespace(u.Namespace), client.MatchingLabels(claimLabels(u))); err != nil {
		return nil, fmt.Errorf("list volume claims: %w", err)
	}
	return claims.Items, nil
}

// deleteClaims deletes the volumes of a deleted unit.
func (r units) deleteClaims(ctx context.Context, u *api.Unit) error {
	claims, err := r.claimsOf(ctx, u)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if err := r.Client.Delete(ctx, &claim, client.Preconditions{UID: &claim.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the volume claim %s: %w", claim.Name, err)
		}
	}
	return nil
}

// protect calls protectClaims for a Workload at most once an hour, since new claims are protected from the start. A
// failure must not hold up the pool, so it only returns how soon to try again.
func (r *pools) protect(ctx context.Context, w *api.Workload) time.Duration {
	if retry, lately := r.protected.Get(w.UID); lately {
		return retry.(time.Duration)
	}
	var retry time.Duration
	if err := protectClaims(ctx, r.Client, w); err != nil {
		r.Warn(w, "FailedUpdate", "cannot protect the volume claims from pruning: "+err.Error())
		retry = time.Minute
	}
	r.protected.Set(w.UID, retry, cmp.Or(retry, time.Hour))
	return retry
}
