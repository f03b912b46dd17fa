#!/bin/sh
# Applies or destroys one Terraform root for one tenant or plane. CodeBuild and local mode both run this.
# docs/reference/provisioning.md lists the variables that it reads.
set -eu

: "${ACTION:?}" "${PLANE_ID:?}" "${TERRAFORM_ROOT:?}" "${INSTALLATION:?}" "${OUTPUTS_FILE:?}"
roots=$(cd "$(dirname "$0")/.." && pwd)
TERRAFORM=${TERRAFORM:-tofu}
PURGE=${PURGE:-false}
command -v "$TERRAFORM" >/dev/null || { echo "$TERRAFORM is not installed, or not on the PATH" >&2; exit 1; }
case $ACTION in
  onboarding | offboarding | probe) ;;
  *) echo "ACTION must be onboarding, offboarding or probe, not $ACTION" >&2; exit 1 ;;
esac

# A value that is too long for one CodeBuild variable comes in parts: NAME_1, NAME_2 and so on.
whole() {
  value=$(printenv "$1" || true)
  number=1
  # The dot keeps the shell from trimming the end of a part.
  while part=$(printenv "$1_$number" && echo .); do
    value=$value${part%??}
    number=$((number + 1))
  done
  printf '%s' "${value:-$2}"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/root" "$work/empty"
cd "$work/root"
export TERRAFORM PURGE TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color
case $TERRAFORM_ROOT in
  /*) cp -R "$TERRAFORM_ROOT/." . ;;
  *[/:]*) "$TERRAFORM" init -backend=false -from-module="$TERRAFORM_ROOT" ;;
  *) cp -R "$roots/$TERRAFORM_ROOT/." . ;;
esac

if [ -n "${TENANT_ID:-}" ]; then key=tenants/$TENANT_ID.tfstate; else key=planes/$PLANE_ID.tfstate; fi
# No tenant's id has two hyphens in a row.
if [ "$ACTION" = probe ]; then key=tenants/--probe.tfstate; fi
# An override file also replaces a backend that the root declares, so two tenants can never share a state.
if [ -n "${STATE_BUCKET:-}" ]; then
  backend=s3
  set -- -backend-config="bucket=$STATE_BUCKET" -backend-config="key=${STATE_KEY:-$INSTALLATION/$key}" \
    -backend-config=use_lockfile=true -backend-config=encrypt=true
else
  backend=local
  key=${STATE_KEY:-$key}
  mkdir -p "$(dirname "${STATE_DIR:?set STATE_BUCKET or STATE_DIR}/$key")"
  set -- -backend-config="path=$STATE_DIR/$key"
fi
printf 'terraform {\n  backend "%s" {}\n}\n' "$backend" >tenantry_override.tf

# The file's name sorts last, so it beats any .tfvars that the root holds. JSON is never read as a template.
json() {
  # Terraform warns about a value that the root has no use for.
  if grep -qsw "$1" ./*.tf ./*.tofu ./*.tf.json; then printf '"%s": %s,\n' "$1" "$2"; fi
}
text() {
  json "$1" "\"$(printf '%s' "$2" | sed 's/[\\"]/\\&/g')\""
}
{
  echo '{'
  text action "$ACTION"
  text change_spec "${CHANGE_SPEC:-}"
  text tier "${TIER:-}"
  text tenant_id "${TENANT_ID:-}"
  text namespace "${NAMESPACE:-}"
  text plane_id "$PLANE_ID"
  text env "${ENV:-}"
  text cluster_name "${CLUSTER_NAME:-}"
  text git_url "${GIT_URL:-}"
  text git_branch "${GIT_BRANCH:-}"
  text git_path "${GIT_PATH:-}"
  text installation "$INSTALLATION"
  text permissions_boundary_arn "${PERMISSIONS_BOUNDARY_ARN:-}"
  json vars "$(whole VARS '{}')"
  json settings "$(whole SETTINGS '{}')"
  json cluster "${CLUSTER:-null}"
  json docker_infos "$(whole DOCKER_INFOS '[]')"
  json control_plane_role_arns "${CONTROL_PLANE_ROLE_ARNS:-[]}"
  json control_plane_cidrs "${CONTROL_PLANE_CIDRS:-[]}"
  json purge "$PURGE"
  echo '"//": "This comment ends the list."}'
} >./~tenantry.auto.tfvars.json

# Evaluates an expression over the JSON on standard input, named local.it, so that no other program is needed.
query() (
  cd ../empty
  cat >it.json
  echo 'locals { it = jsondecode(file("it.json")) }' >main.tf
  echo "$1" | "$TERRAFORM" console >answer
  tr -d '"\n' <answer
)

# Every build starts in a new folder, so a destroy needs this as much as an apply does.
"$TERRAFORM" init -reconfigure "$@"

# With a mistyped key, an apply would make everything a second time, and a destroy would report success.
if [ -n "${STATE_KEY:-}" ] && ! "$TERRAFORM" state pull | grep -q '"serial": *[1-9]'; then
  echo "Nothing was changed. There is no Terraform state at $STATE_KEY." >&2
  exit 1
fi

# A lock that a killed build left behind is shown, never broken.
set -- -compact-warnings -lock-timeout=5m
if [ "$ACTION" = offboarding ]; then
  if [ -f before-destroy.sh ]; then sh before-destroy.sh; fi
  "$TERRAFORM" destroy -auto-approve "$@"
  : >"$OUTPUTS_FILE"
  exit
fi

"$TERRAFORM" plan -out=../plan "$@"
# For `tenantry doctor`: the program, the provider, the role and the state's lock have worked, and nothing is made.
if [ "$ACTION" = probe ]; then
  : >"$OUTPUTS_FILE"
  exit
fi
if [ "${MAY_DESTROY:-true}" != true ]; then
  "$TERRAFORM" show -json ../plan >../plan.json
  doomed=$(query 'join(" ", [for r in try(local.it.resource_changes, []) : r.address if contains(r.change.actions, "delete")])' <../plan.json)
  if [ -n "$doomed" ]; then
    echo "Nothing was applied. The plan would destroy or replace what is in use: $doomed" >&2
    echo "If that is meant, set allow_destroy in the plane's provisioner." >&2
    exit 1
  fi
fi
"$TERRAFORM" apply "$@" ../plan

"$TERRAFORM" output -json >../outputs.json
query 'base64encode(jsonencode({for name, o in local.it : name => o.value if !o.sensitive}))' <../outputs.json >"$OUTPUTS_FILE"
