# What Tenantry may do in a plane's cluster, which it must reach as a member of the Kubernetes group tenantry.
# The reads are cluster-wide because a namespace that is stuck in deletion has lost its RoleBindings.
# They leave out Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenantry
rules:
  - {apiGroups: [''], resources: [namespaces], verbs: [get, create, delete]}
  - {apiGroups: [''], resources: [persistentvolumes], verbs: [get]}
  - {apiGroups: [''], resources: [configmaps, events, persistentvolumeclaims, pods, services], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [list]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  - {apiGroups: [elbv2.k8s.aws], resources: [targetgroupbindings], verbs: [list]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [tenantry-tenant], verbs: [bind]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenantry
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenantry}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: tenantry}
---
# App secrets with their restarts, leftovers and suspensions. Tenantry binds this in each tenant's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenantry-tenant
rules:
  - {apiGroups: [''], resources: [secrets], verbs: [get, list, create, update, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, delete]}
  - {apiGroups: [networking.istio.io], resources: [destinationrules], verbs: [list, delete]}
  - {apiGroups: [''], resources: [resourcequotas], verbs: [get, create, delete]}
  - {apiGroups: [''], resources: [pods], verbs: [delete]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [patch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [patch]}
---
# RBAC cannot select namespaces by label, so this keeps Tenantry's binding and deleting to its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tenantry
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [''], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [CREATE]}
  matchConditions:
    - name: by-tenantry
      expression: "'tenantry' in request.userInfo.groups"
  validations:
    - expression: >-
        'tenantry.io/plane' in (request.operation == 'DELETE'
        ? oldObject.metadata.?labels.orValue({}) : namespaceObject.metadata.?labels.orValue({}))
      reason: Forbidden
      message: Tenantry may do this only to a namespace that has the label tenantry.io/plane
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tenantry
spec:
  policyName: tenantry
  validationActions: [Deny]
