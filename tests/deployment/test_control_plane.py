"""One installation's life. Each fixture is a step that builds on the one before, so any test can run alone."""

import base64
import gzip
import hashlib
import json
import re
import time

import eks_token
import policy
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from installation import FUNCTIONS, NAME, eventually
from page import Page, directives

TAG = "1.0.0-RELEASE"
GROUP_SECRET = f"{NAME}/app-groups/dev/docker-infos"
CLUSTER = "prod-seoul"


@pytest.fixture(scope="module")
def admin(installation, issuer):
    token = issuer.token("alice", groups=["staff", "tenantry-admin"])

    def call(method, path, body=None):
        status, reply = installation.request(token, method, path, body)
        assert 200 <= status < 300, f"{method} {path}: {status} {reply}"
        return reply

    return call


def settled(admin, path, status="SUCCESS"):
    record = eventually(f"{path} to end", lambda: admin("GET", path), lambda it: it["status"] in (status, "FAILED"))
    assert record["status"] == status, record
    return record


def group_body(git_host, billing=True):
    return {
        "env": "dev",
        "vars": {"domain": "example.com", "currency": "KRW", "log_level": "info", "max_replicas": 4},
        "registry": {"prefix": "saas/"},
        "template": {"url": git_host.template_url},
        "docker_infos": [
            {"repository_name": "saas/auth", "tag": TAG, "is_use": True},
            {"repository_name": "saas/billing", "tag": TAG, "is_use": billing},
        ],
    }


def add_plane(admin, git_host, name, **more):
    git = {"url": git_host.tenants_url, "branch": "main", "path": f"{name}-tenants"}
    admin("PUT", f"/v1/app-planes/{name}-plane", {"app_group": "dev", "git": git} | more)
    settled(admin, f"/v1/app-planes/{name}-plane")


def apps_in_secret(installation):
    secrets = installation.aws("secretsmanager")
    try:
        value = json.loads(secrets.get_secret_value(SecretId=GROUP_SECRET)["SecretString"])
    except secrets.exceptions.ResourceNotFoundException:
        return None
    return {it["repository_name"]: it["is_use"] for it in json.loads(value["DOCKER_INFOS"])}


def calls(recorder, operation):
    return [json.loads(it.body) for it in recorder.requests if it.operation == operation]


def builds(recorder):
    return [
        {"project": call["projectName"]} | {it["name"]: it["value"] for it in call["environmentVariablesOverride"]}
        for call in calls(recorder, "StartBuild")
    ]


@pytest.fixture(scope="module")
def console(installation):
    status, headers, html = installation.fetch("/console/")
    assert (status, headers.get_content_type()) == (200, "text/html"), html[:200]
    return {"html": html, "page": Page(html.decode()), "policy": directives(headers["Content-Security-Policy"])}


@pytest.fixture(scope="module")
def saved(installation, admin, git_host):
    ecr = installation.aws("ecr")
    for image in ("auth", "billing", "has-no-template"):
        ecr.create_repository(repositoryName=f"saas/{image}")
        ecr.put_image(repositoryName=f"saas/{image}", imageTag=TAG, imageManifest=json.dumps({"image": image}))
    admin("PUT", "/v1/app-groups/dev", group_body(git_host))
    return eventually("the group's secret", lambda: apps_in_secret(installation))


@pytest.fixture(scope="module")
def announcements(installation):
    """Listens on the bus as a user's rule would, and returns a function that gives all that it has heard."""
    sqs, events, bus = installation.aws("sqs"), installation.aws("events"), installation.outputs["event_bus"]
    queue = sqs.create_queue(QueueName="listener")["QueueUrl"]
    events.put_rule(Name="listener", EventBusName=bus, EventPattern='{"source": ["tenantry"]}')
    target = {"Id": "queue", "Arn": policy.arn("sqs", "listener")}
    events.put_targets(Rule="listener", EventBusName=bus, Targets=[target])
    heard = set()

    def listen():
        for message in sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages", []):
            detail = json.loads(message["Body"])["detail"]
            heard.add((detail["kind"], detail.get("tenant"), detail.get("route"), detail["status"]))
        return heard

    return listen


@pytest.fixture(scope="module")
def onboarded(saved, announcements, admin, git_host, recorder):
    """`plain` is on a plane with no provisioner, and `built` on one with a tenant root. Neither has a cluster.

    `made-plane` has no tenant, because its root stands for a cluster that MiniStack's builds never make.
    """
    add_plane(admin, git_host, "made", provisioner={"tenant_root": "tenant", "plane_root": "app-plane"})
    for name, more in (("plain", {}), ("built", {"provisioner": {"tenant_root": "tenant"}})):
        add_plane(admin, git_host, name, **more)
        admin("PUT", f"/v1/tenants/{name}", {"app_plane": f"{name}-plane"})
    tenants = {name: settled(admin, f"/v1/tenants/{name}") for name in ("plain", "built")}
    return {"tenants": tenants, "commit": git_host.git("tenants", "rev-parse", "main"), "builds": builds(recorder)}


@pytest.fixture(scope="module")
def turned_off(onboarded, installation, admin, git_host, recorder):
    admin("PUT", "/v1/app-groups/dev", group_body(git_host, billing=False))
    settled(admin, f"/v1/rollouts/{admin('POST', '/v1/app-groups/dev/propagate')['id']}")
    secret = eventually("the secret to follow", lambda: apps_in_secret(installation), lambda it: not it["saas/billing"])
    return {"commit": git_host.git("tenants", "rev-parse", "main"), "builds": builds(recorder), "secret": secret}


@pytest.fixture(scope="module")
def swept(turned_off, installation, admin):
    installation.aws("secretsmanager").put_secret_value(SecretId=GROUP_SECRET, SecretString='{"DOCKER_INFOS": "[]"}')
    assert admin("GET", "/v1/app-planes/plain-plane/drift")["unread"] == []
    reply = installation.aws("lambda").invoke(FunctionName=f"{NAME}-sweeper", Payload=b"{}")
    assert "FunctionError" not in reply, reply["Payload"].read()
    return apps_in_secret(installation)


@pytest.fixture(scope="module")
def offboarded(swept, admin, git_host, recorder):
    for name in ("plain", "built"):
        admin("DELETE", f"/v1/tenants/{name}")
    for name in ("plain", "built"):
        settled(admin, f"/v1/tenants/{name}", "DELETED")
    return {"commit": git_host.git("tenants", "rev-parse", "main"), "builds": builds(recorder)}


@pytest.fixture(scope="module")
def recovered(offboarded, installation, admin, recorder):
    """A tenant whose first start of a build is lost and whose build then fails. It is retried, and offboarded."""
    log = {"logGroupName": f"/aws/codebuild/{NAME}-provision", "logStreamName": "failing"}
    installation.aws("logs").create_log_stream(**log)
    line = {"timestamp": int(time.time() * 1000), "message": "Error: out of buckets"}
    installation.aws("logs").put_log_events(**log, logEvents=[line])

    def lose_once(_forward):
        del recorder.faults["StartBuild"]
        return 400, [], b'{"__type": "Lost"}'

    def fail(forward):
        status, headers, body = forward()
        failure = {
            "buildStatus": "FAILED",
            "phases": [{"phaseType": "BUILD", "phaseStatus": "FAILED"}],
            "logs": {"groupName": log["logGroupName"], "streamName": log["logStreamName"]},
        }
        return status, headers, json.dumps({"builds": [it | failure for it in json.loads(body)["builds"]]}).encode()

    recorder.faults.update(StartBuild=lose_once, BatchGetBuilds=fail)
    admin("PUT", "/v1/tenants/unlucky", {"app_plane": "built-plane"})
    failed = settled(admin, "/v1/tenants/unlucky", "FAILED")
    recorder.faults.clear()
    admin("POST", "/v1/tenants/unlucky/retry")
    retried = settled(admin, "/v1/tenants/unlucky")
    admin("DELETE", "/v1/tenants/unlucky")
    settled(admin, "/v1/tenants/unlucky", "DELETED")
    return {"failed": failed, "retried": retried, "builds": builds(recorder)}


@pytest.fixture(scope="module")
def emptied(recovered, installation, admin, recorder):
    for name in ("plain", "built", "made"):
        admin("DELETE", f"/v1/app-planes/{name}-plane")
    for name in ("plain", "built", "made"):
        settled(admin, f"/v1/app-planes/{name}-plane", "DELETED")
    admin("DELETE", "/v1/app-groups/dev")
    secrets = installation.aws("secretsmanager")
    eventually("the secret's deletion", lambda: secrets.describe_secret(SecretId=GROUP_SECRET).get("DeletedDate"))
    return {"builds": builds(recorder)}


@pytest.fixture(scope="module")
def refused(emptied, admin, git_host, recorder, cluster):
    """A tenant on a cluster that grants nothing. It cannot be offboarded, so it comes last, in a group of its own."""
    recorder.faults["DescribeCluster"] = lambda _forward: cluster.description(CLUSTER)
    before = git_host.git("tenants", "rev-parse", "main")
    admin("PUT", "/v1/app-groups/adopted", group_body(git_host))
    add_plane(admin, git_host, "adopted", app_group="adopted", cluster={"eks_name": CLUSTER})
    cluster.requests.clear()
    admin("PUT", "/v1/tenants/shut-out", {"app_plane": "adopted-plane"})
    tenant = settled(admin, "/v1/tenants/shut-out", "FAILED")
    onboarding = list(cluster.requests)
    return {
        "tenant": tenant,
        "onboarding": onboarding,
        "pushed": git_host.git("tenants", "log", "--name-only", f"{before}..main"),
        "checks": admin("GET", "/v1/app-planes/adopted-plane/check")["items"],
        "checking": cluster.requests[len(onboarding) :],
    }


def test_both_roots_keep_their_state_in_the_bucket(installation):
    objects = installation.aws("s3").list_objects_v2(Bucket=installation.state_bucket)["Contents"]
    assert {it["Key"] for it in objects} == {"bootstrap.tfstate", f"{NAME}/control-plane.tfstate"}
    assert "aws_s3_bucket.state" in installation.terraform("bootstrap", "state", "list").split()


def test_health_needs_no_token(installation):
    assert installation.request(None, "GET", "/v1/health")[0] == 200


def test_the_api_tells_anyone_where_to_sign_in(installation, issuer):
    status, reply = installation.request(None, "GET", "/v1/auth")
    assert status == 200
    assert (reply["issuer"], reply["client_id"]) == (issuer.url, issuer.CLIENT_ID)


@pytest.mark.parametrize("path", ["/console", "/console/tenants/acme", "/console/callback?code=a&state=b"])
def test_every_console_address_gives_anyone_the_same_page(console, installation, path):
    status, _headers, html = installation.fetch(path)
    assert status == 200
    assert html == console["html"]


def test_the_root_leads_to_the_console(installation):
    status, headers, _body = installation.fetch("/")
    assert (status // 100, headers["Location"]) == (3, "/console/")


def test_the_console_fetches_no_other_file(console):
    assert [it for it in console["page"].references if not it.startswith(("data:", "#"))] == []


def test_the_consoles_policy_allows_its_script_and_the_issuer(console, issuer):
    (script,) = console["page"].scripts
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"'sha256-{digest}'" in console["policy"]["script-src"]
    assert issuer.url in console["policy"]["connect-src"]


def test_the_compressed_console_survives_the_gateway(console, installation):
    status, headers, body = installation.fetch("/console/", {"Accept-Encoding": "gzip"})
    assert (status, headers["Content-Encoding"]) == (200, "gzip")
    assert gzip.decompress(body) == console["html"]


@pytest.mark.parametrize(
    "route",
    ["GET /v1/tenants", "PUT /v1/tenants/acme", "POST /v1/health", "GET /v1/no-such", "POST /console", "GET /consoles"],
)
def test_no_token_gives_401(installation, route):
    assert installation.request(None, *route.split()) == (401, {"message": "Unauthorized"})


@pytest.mark.parametrize("flaw", [{"exp": 1}, {"client_id": "another"}, {"iss": "https://another.example"}])
def test_an_admin_token_that_is_stale_or_not_ours_gives_401(installation, issuer, flaw):
    assert (
        installation.request(issuer.token("alice", groups=["tenantry-admin"], **flaw), "GET", "/v1/tenants")[0] == 401
    )


def test_a_token_signed_with_another_key_gives_401(installation, issuer):
    token = issuer.token("alice", key=rsa.generate_private_key(65537, 2048), groups=["tenantry-admin"])
    assert installation.request(token, "GET", "/v1/tenants")[0] == 401


def test_the_gateway_refuses_a_token_without_a_scope(installation, issuer):
    token = issuer.token("alice", groups=["tenantry-admin"], scope="openid")
    assert installation.request(token, "GET", "/v1/tenants") == (403, {"message": "Forbidden"})


def test_a_viewer_reads_and_its_write_gives_403(saved, installation, issuer, admin, git_host):
    token = issuer.token("victor", groups=["tenantry-viewer"])
    assert installation.request(token, "GET", "/v1/image-settings")[0] == 200
    assert installation.request(token, "PUT", "/v1/image-settings/auth", {"alias": "Sign-in"})[0] == 403
    assert admin("GET", "/v1/image-settings")["items"] == []


def test_the_deployer_scope_may_set_a_tag_and_not_add_a_tenant(saved, installation, issuer):
    token = issuer.token("ci", scope="tenantry/deployer")
    assert installation.request(token, "PUT", "/v1/app-groups/dev/apps/auth/tag", {"tag": TAG})[0] == 200
    assert installation.request(token, "PUT", "/v1/tenants/sneaked", {"app_plane": "plain-plane"})[0] == 403


def test_a_user_in_no_group_cannot_read(installation, issuer):
    assert installation.request(issuer.token("nobody"), "GET", "/v1/tenants")[0] == 403


def test_a_group_is_saved_from_ecr_images_and_gets_its_secret(saved, admin):
    assert saved == {"saas/auth": True, "saas/billing": True}
    candidates = admin("GET", "/v1/app-groups/dev/candidates")["items"]
    assert sorted(it["repository_name"] for it in candidates) == ["saas/auth", "saas/billing"]


@pytest.mark.parametrize("name", ["plain", "built"])
def test_onboarding_writes_the_apps_with_their_ecr_images(onboarded, installation, git_host, name):
    assert onboarded["tenants"][name]["apps"] == ["auth-back", "billing-back"]
    (repository,) = installation.aws("ecr").describe_repositories(repositoryNames=["saas/auth"])["repositories"]
    manifest = git_host.git(
        "tenants", "show", f"{onboarded['commit']}:{name}-tenants/{name}/apps/auth-back/rollout.yaml"
    )
    assert f"{repository['repositoryUri']}:{TAG}" in manifest


def test_only_a_provisioner_starts_builds(onboarded):
    plane, tenant = onboarded["builds"]
    assert plane["project"] == tenant["project"] == f"{NAME}-provision"
    assert (plane["ACTION"], plane["PLANE_ID"], plane["TERRAFORM_ROOT"]) == ("onboarding", "made-plane", "app-plane")
    assert (tenant["ACTION"], tenant["TENANT_ID"], tenant["TERRAFORM_ROOT"]) == ("onboarding", "built", "tenant")


def test_turning_an_app_off_commits_its_removal_and_starts_no_build(onboarded, turned_off, git_host):
    commits = f"{onboarded['commit']}..{turned_off['commit']}"
    assert sorted(git_host.git("tenants", "log", "--format=%s", commits).splitlines()) == [
        "app-update: built (removed: billing-back)",
        "app-update: plain (removed: billing-back)",
    ]
    changes = git_host.git("tenants", "diff", "--name-status", commits).splitlines()
    assert sorted(changes) == [
        *(
            f"D\t{name}-tenants/{name}/apps/billing-back/{file}.yaml"
            for name in ("built", "plain")
            for file in ("hpa", "pdb", "rollout", "service")
        ),
        *(f"M\t{name}-tenants/{name}/applicationset.yaml" for name in ("built", "plain")),
    ]
    assert turned_off["builds"] == onboarded["builds"]


def test_the_secret_follows_the_save(turned_off):
    assert turned_off["secret"] == {"saas/auth": True, "saas/billing": False}


def test_the_sweeper_mends_an_edited_secret(swept):
    assert swept == {"saas/auth": True, "saas/billing": False}


def test_offboarding_removes_the_folders_and_starts_one_destroy(turned_off, offboarded, git_host):
    assert git_host.git("tenants", "ls-tree", "-r", "--name-only", offboarded["commit"]) == "README.md"
    (build,) = offboarded["builds"][len(turned_off["builds"]) :]
    assert (build["ACTION"], build["TENANT_ID"]) == ("offboarding", "built")


def test_finished_changes_reach_the_bus(offboarded, announcements):
    wanted = {("plane", None, None, "SUCCESS"), ("rollout", None, None, "SUCCESS")} | {
        ("tenant", "built", route, status)
        for route, status in (("onboarding", "SUCCESS"), ("app-update", "SUCCESS"), ("offboarding", "DELETED"))
    }
    eventually(wanted, announcements, wanted.issubset, seconds=20)


def test_a_failed_build_shows_its_log_and_can_be_retried(recovered):
    error = json.dumps(recovered["failed"]["error"])
    assert "phase BUILD" in error and "out of buckets" in error
    assert recovered["retried"]["apps"] == ["auth-back"]


def test_deleting_a_plane_starts_its_destroy(recovered, emptied):
    (build,) = emptied["builds"][len(recovered["builds"]) :]
    assert (build["ACTION"], build["TERRAFORM_ROOT"]) == ("offboarding", "app-plane")


def test_a_cluster_that_refuses_the_iam_token_fails_the_tenant_before_git(refused):
    assert re.search(r"\b403\b", json.dumps(refused["tenant"]["error"])), refused["tenant"]
    assert "shut-out" not in refused["pushed"]
    assert refused["onboarding"][0][:2] == ("GET", "/api/v1/namespaces/shut-out")
    failures = [it for it in refused["checks"] if it["status"] == "failed"]
    assert refused["checking"] and re.search(r"\b403\b", json.dumps(failures)), refused["checks"]
    for _method, _path, authorization in refused["onboarding"] + refused["checking"]:
        eks_token.assert_valid(authorization, CLUSTER)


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
        ("git-update", "secretsmanager:GetSecretValue", {"api", "git-update", "argocd-sync"}),
        ("argocd-sync", "eks:DescribeCluster", {"api", "argocd-sync"}),
        ("api", "eks:DescribeCluster", {"api", "argocd-sync"}),
        ("docker-infos-sync", "secretsmanager:PutSecretValue", {"docker-infos-sync", "sweeper"}),
        ("provision", "codebuild:StartBuild", {"provision"}),
        ("router", "states:StartExecution", {"router", "sweeper"}),
        ("api", "ecr:DescribeImages", {"api"}),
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
    need = next(it for it in needs["api"] if (it.action, it.partition_keys) == ("dynamodb:PutItem", ("ACCESS#audit",)))
    assert policy.holders(installation, need) == {"api"}
