# An overlay's namespace must also reach the service accounts in the FlowSchemas, which kustomize does not know of.
namespace:
- {kind: FlowSchema, path: spec/rules/subjects/serviceAccount/namespace}
