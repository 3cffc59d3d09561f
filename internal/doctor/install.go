package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// confiningPolicies keep the agents, the controller and units to what is theirs. Each has a binding of its name.
var confiningPolicies = []string{"zaroz-agent-own-node", "zaroz-agent-own-offers", "zaroz-controller-nodes", "zaroz-unit-mount"}

// checkInstall warns of missing parts of an install. Traffic flows without them, so nobody would notice otherwise.
func checkInstall(ctx context.Context, c client.Reader, system string) (report Report) {
	warn := func(cause Cause, err error) {
		check := Check{Name: install, Result: Warn, Cause: cause, Detail: err.Error()}
		if apierrors.IsForbidden(err) {
			check.Cause, check.Detail = "", "not checked: you may not read admission policies or FlowSchemas"
		} else if !apierrors.IsNotFound(err) && !errors.Is(err, errUnused) {
			check.Cause, check.Detail = "", "not checked: "+check.Detail
		}
		report.add(check)
	}
	for _, name := range confiningPolicies {
		if err := checkPolicy(ctx, c, name); err != nil {
			warn(NoPolicy, err)
		}
	}
	for _, schema := range [][2]string{{"zaroz-agents", api.AgentName}, {"zaroz-controller", api.ControllerName}} {
		if err := checkFlowSchema(ctx, c, schema[0], flowcontrolv1.ServiceAccountSubject{Namespace: system, Name: schema[1]}); err != nil {
			warn(NoFlowSchema, err)
		}
	}
	return report
}

var errUnused = errors.New("has no effect")

func checkPolicy(ctx context.Context, c client.Reader, name string) error {
	var binding admissionv1.ValidatingAdmissionPolicyBinding
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &binding); err != nil {
		return err
	}
	if !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny) {
		return fmt.Errorf("the policy %s %w: its binding denies nothing", name, errUnused)
	}
	return c.Get(ctx, client.ObjectKey{Name: binding.Spec.PolicyName}, &admissionv1.ValidatingAdmissionPolicy{})
}

func checkFlowSchema(ctx context.Context, c client.Reader, name string, account flowcontrolv1.ServiceAccountSubject) error {
	var schema flowcontrolv1.FlowSchema
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &schema); err != nil {
		return err
	}
	for _, rule := range schema.Spec.Rules {
		for _, subject := range rule.Subjects {
			if subject.ServiceAccount != nil && *subject.ServiceAccount == account {
				return nil
			}
		}
	}
	return fmt.Errorf("the FlowSchema %s %w: it does not name %s/%s", name, errUnused, account.Namespace, account.Name)
}
