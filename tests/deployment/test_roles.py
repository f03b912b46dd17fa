"""Holds the functions' IAM roles against the calls that they made.

It runs every step of steps.py, which deletes what the other files look at, so this file must sort last.
"""

import policy
import pytest
from installation import FUNCTIONS, NAME


@pytest.fixture(scope="module")
def needs(refused, console, installation, recorder):
    secrets = installation.aws("secretsmanager").list_secrets(IncludePlannedDeletion=True)["SecretList"]
    arns = {secret["Name"]: secret["ARN"] for secret in secrets}
    found = {function: set() for function in FUNCTIONS}
    for request in list(recorder.requests):
        found[policy.caller(request.headers)].update(policy.needs(request, arns))
    return found


def test_every_deployed_function_is_checked(installation):
    deployed = installation.aws("lambda").list_functions()["Functions"]
    assert {it["FunctionName"] for it in deployed} == {f"{NAME}-{function}" for function in FUNCTIONS}


def test_the_console_made_no_call_and_may_only_write_its_log(needs, installation):
    assert needs["console"] == set()
    (statement,) = policy.statements_of(installation, "console")
    assert statement["Action"] == ["logs:CreateLogStream", "logs:PutLogEvents"]


@pytest.mark.parametrize("function", [it for it in FUNCTIONS if it != "console"])
def test_the_role_allows_each_call_that_the_function_made(needs, installation, function):
    assert needs[function], f"{function} made no call, so its role was not tested"
    statements = policy.statements_of(installation, function)
    assert [need for need in needs[function] if not policy.allows(statements, need)] == []


@pytest.mark.parametrize(
    ("maker", "action", "allowed"),
    [
        ("git-update", "secretsmanager:GetSecretValue", {"api", "git-update", "argocd-sync", "sweeper"}),
        ("argocd-sync", "eks:DescribeCluster", {"api", "argocd-sync"}),
        ("api", "eks:DescribeCluster", {"api", "argocd-sync"}),
        ("docker-infos-sync", "secretsmanager:PutSecretValue", {"docker-infos-sync", "sweeper"}),
        ("provision", "codebuild:StartBuild", {"provision"}),
        ("router", "states:StartExecution", {"router", "sweeper"}),
        ("api", "ecr:DescribeImages", {"api", "sweeper"}),
        ("api", "dynamodb:Scan", {"api"}),
        ("router", "events:PutEvents", {"router"}),
        ("provision", "codebuild:ListBuildsForProject", {"provision"}),
        ("provision", "logs:GetLogEvents", {"provision"}),
        ("lifecycle", "dynamodb:UpdateItem", set(FUNCTIONS) - {"console", "docker-infos-sync"}),
    ],
)
def test_other_roles_could_not_make_the_same_call(needs, installation, maker, action, allowed):
    need = next(need for need in needs[maker] if need.action == action)
    assert policy.holders(installation, need) == allowed


def test_only_the_api_could_write_the_audit_trail(needs, installation):
    audit = policy.context({"dynamodb:LeadingKeys": "ACCESS#audit"})
    need = next(it for it in needs["api"] if (it.action, it.context) == ("dynamodb:PutItem", audit))
    assert policy.holders(installation, need) == {"api"}
