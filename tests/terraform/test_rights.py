"""The calls of builds against their role and its boundary, and every policy against AWS's published list.

It judges the builds of the other files too, so it must sort last.
"""

import json

import linter
import policy
import pytest
from builds import WITHOUT_HELM
from installation import ACCOUNT, NAME
from needs import Account
from policy import Need

OFFICE = "203.0.113.0/24"


@pytest.fixture(scope="module")
def plane(builds, network):
    """A plane and a tenant on it, built and destroyed. Returns the cluster as it was."""
    secret = f"{NAME}/planes/seoul"
    builds.installation.aws("secretsmanager").create_secret(Name=secret, SecretString='{"password": "p"}')
    settings = {
        "public_access_cidrs": [OFFICE],
        "peering": {"vpc_id": network["id"], "cidr": "10.1.0.0/16", "route_table_ids": [network["route_table"]]},
        "admin_role_arns": [f"arn:aws:iam::{ACCOUNT}:role/admin"],
        "argocd_repository_secret": secret,
    }
    arguments = f"{WITHOUT_HELM} -parallelism=40"
    of_plane = {"SETTINGS": json.dumps(settings), "TF_CLI_ARGS_plan": arguments, "TF_CLI_ARGS_destroy": arguments}
    builds.run("onboarding", "app-plane", TF_CLI_ARGS_apply="-parallelism=40", **of_plane)
    name = builds.outputs()["cluster_name"]
    cluster = builds.installation.aws("eks").describe_cluster(name=name)["cluster"]
    for action in ("onboarding", "offboarding"):
        builds.run(action, "tenant", TENANT_ID="on-plane", NAMESPACE="on-plane", CLUSTER_NAME=name)
    builds.run("offboarding", "app-plane", **of_plane)
    return cluster


@pytest.fixture(scope="module")
def account(network):
    return Account({network["route_table"]: network["id"], network["id"]: network["id"]})


@pytest.fixture(scope="module")
def needs(plane, builds, account):
    return {need for call in builds.wiretap.exchanges for need in account.needs(call)}


@pytest.fixture(scope="module")
def role(installation):
    return policy.statements_of_role(installation, f"{NAME}-build")


def refused(statements, needs):
    return sorted({(need.action, need.resource) for need in needs if not policy.allows(statements, need)})


def test_the_build_role_allows_every_call(needs, role):
    assert refused(role, needs) == []
    actions = {need.action for need in needs}
    assert {"eks:CreateCluster", "eks:DeleteNodegroup", "ec2:ReleaseAddress", "kms:EnableKeyRotation"} <= actions
    assert {"eks:DeletePodIdentityAssociation", "s3:DeleteBucket", "iam:PassRole"} <= actions


def test_an_address_can_be_let_go_only_if_it_is_ours(role):
    def may(resource, owner=None):
        tags = policy.context({"aws:ResourceTag/tenantry.io/installation": owner} if owner else {})
        return policy.allows(role, Need("ec2:DisassociateAddress", policy.arn("ec2", resource), tags))

    assert may("*/*") and may("network-interface/eni-1") and may("elastic-ip/eipalloc-1", NAME)
    assert not may("elastic-ip/eipalloc-1") and not may("elastic-ip/eipalloc-1", "another")


def test_the_boundary_allows_all_that_builds_grant(needs, builds, installation, account):
    boundary = policy.statements_of_policy(installation, builds.project["PERMISSIONS_BOUNDARY_ARN"])
    grants = [
        account.on(action, resource)
        for call in builds.wiretap.exchanges
        if call.operation == "PutRolePolicy"
        for statement in json.loads(call.parameters["PolicyDocument"])["Statement"]
        for action in policy.listed(statement["Action"])
        for resource in policy.listed(statement["Resource"])
    ]
    assert {"s3:PutObject", "ec2:RunInstances", "kms:Decrypt"} <= {need.action for need in grants}
    assert refused(boundary, grants) == []


def test_the_cluster_lets_in_the_control_planes_address(plane, network):
    # The provider keeps these as a set, so their order depends on the address that the emulator drew.
    assert sorted(plane["resourcesVpcConfig"]["publicAccessCidrs"]) == sorted([OFFICE, f"{network['address']}/32"])


def test_a_customers_key_decrypts_only_the_secrets_that_a_role_may_read(installation):
    def readers(secret):
        keys = {
            "kms:ViaService": "secretsmanager.us-east-1.amazonaws.com",
            "kms:EncryptionContext:SecretARN": policy.arn("secretsmanager", f"secret:{secret}-AbCdEf"),
        }
        return policy.holders(installation, Need("kms:Decrypt", policy.arn("kms", "key/theirs"), policy.context(keys)))

    assert readers(f"{NAME}/tenant-secrets/a/auth") == {"argocd-sync"}
    assert readers("payroll") == set()


def test_every_policy_has_only_published_actions_and_keys(plane, builds, installer, tmp_path):
    policies = linter.policies(installer.exchanges + builds.wiretap.exchanges)
    assert {kind for kind, _ in policies.values()} == {"IDENTITY_POLICY", "TRUST_POLICY", "RESOURCE_POLICY"}
    assert linter.findings(policies, tmp_path) == []


def test_the_linter_notices_a_wrong_action_and_a_wrong_key(tmp_path):
    statements = [
        {"Effect": "Allow", "Action": "s3:GetObjects", "Resource": "*"},
        {"Effect": "Allow", "Action": "kms:Decrypt", "Resource": "*", "Condition": {"StringEquals": {"kms:Via": "s3"}}},
    ]
    document = json.dumps({"Version": "2012-10-17", "Statement": statements})
    found = str(linter.findings({"wrong": ("IDENTITY_POLICY", document)}, tmp_path))
    assert "GetObjects" in found and "kms:Via" in found
