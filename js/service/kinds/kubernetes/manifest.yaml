# All that koishi-plugin-chatluna-environment needs in a cluster. Keep nothing else in this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: chatluna-sandboxes
  labels:
    # Sandboxes that run as root need "baseline".
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chatluna-environment
  namespace: chatluna-sandboxes
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: chatluna-environment
  namespace: chatluna-sandboxes
  annotations:
    kubernetes.io/service-account.name: chatluna-environment
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chatluna-environment
  namespace: chatluna-sandboxes
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chatluna-environment
  namespace: chatluna-sandboxes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chatluna-environment
subjects:
  - kind: ServiceAccount
    name: chatluna-environment
    namespace: chatluna-sandboxes
---
# Only the pods of a machine with `network` on have this label. All others get no traffic, in or out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: chatluna-sandboxes
spec:
  podSelector:
    matchExpressions:
      - {key: chatluna-environment/network, operator: NotIn, values: [open]}
  policyTypes: [Ingress, Egress]
