"""Every root can be planned with its default settings, before anything that it makes exists."""

import json
import re

from installation import NAME, REGION, Installation


def planned(log):
    return set(re.findall(r"# (\S+) will be created", log))


def plan(folder, emulator, root, *variables):
    installation = Installation(folder, emulator)
    (folder / "infra" / root / "local_override.tf").write_text('terraform {\n  backend "local" {}\n}\n')
    installation.terraform(root, "init")
    return planned(installation.terraform(root, "plan", *(f"-var={it}" for it in (f"region={REGION}", *variables))))


def test_bootstrap(tmp_path, emulator):
    assert "aws_s3_bucket.state" in plan(tmp_path, emulator, "bootstrap")


def test_control_plane(tmp_path, emulator, package):
    zips = f'package={{directory="{package["directory"]}",architecture="arm64"}}'
    resources = plan(tmp_path, emulator, "control-plane", f"name={NAME}", "state_bucket=state", zips)
    assert {"aws_pipes_pipe.router[0]", "aws_cognito_managed_login_branding.cli[0]"} <= resources


def test_tenant(builds):
    log = builds.run("probe", "tenant", TENANT_ID="new", NAMESPACE="new", CLUSTER_NAME="prod")
    assert {"aws_s3_bucket.data", "aws_eks_pod_identity_association.pods[0]"} <= planned(log)


def test_app_plane(builds):
    assert {"aws_eks_cluster.this", "helm_release.nodes", "helm_release.root"} <= planned(
        builds.run("probe", "app-plane")
    )


def test_app_plane_with_a_hub(builds):
    role = "arn:aws:iam::000000000000:role/argocd"
    builds.installation.aws("eks").create_cluster(name="hub", roleArn=role, resourcesVpcConfig={})
    cluster = {"destination": "seoul", "argocd": {"eks_name": "hub"}}
    log = builds.run("probe", "app-plane", CLUSTER=json.dumps(cluster), SETTINGS=json.dumps({"argocd_role_arn": role}))
    assert {"helm_release.hub[0]", "aws_eks_access_entry.hub[0]"} <= planned(log)
    assert "helm_release.argocd[0]" not in planned(log)


def test_a_chart_that_asks_the_cluster_too_early_is_noticed(builds):
    file = builds.folder / "app-plane/karpenter.tf"
    whole = file.read_text()
    file.write_text(re.sub(r".*local.chart_versions.nodes\n", "", whole))
    try:
        log = builds.run("probe", "app-plane", succeeds=False)
    finally:
        file.write_text(whole)
    assert "helm_release.nodes" in log and "cluster unreachable" in log
