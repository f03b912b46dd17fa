"""One installation's life. Each fixture is a step that builds on the one before, so any test can run alone."""

import json
import time

import policy
import pytest
from installation import NAME, eventually
from page import Page, directives

TAG = "1.0.0-RELEASE"
GROUP_SECRET = f"{NAME}/app-groups/dev/docker-infos"
CLUSTER = "prod-seoul"


@pytest.fixture(scope="session")
def token(issuer):
    return issuer.token("alice", groups=["staff", "tenantry-admin"])


@pytest.fixture(scope="session")
def admin(installation, token):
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


@pytest.fixture(scope="session")
def console(installation):
    status, headers, html = installation.fetch("/console/")
    assert (status, headers.get_content_type()) == (200, "text/html"), html[:200]
    return {"html": html, "page": Page(html.decode()), "policy": directives(headers["Content-Security-Policy"])}


@pytest.fixture(scope="session")
def saved(installation, admin, git_host):
    ecr = installation.aws("ecr")
    for image in ("auth", "billing", "has-no-template"):
        ecr.create_repository(repositoryName=f"saas/{image}")
        ecr.put_image(repositoryName=f"saas/{image}", imageTag=TAG, imageManifest=json.dumps({"image": image}))
    admin("PUT", "/v1/app-groups/dev", group_body(git_host))
    return eventually("the group's secret", lambda: apps_in_secret(installation))


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def turned_off(onboarded, installation, admin, git_host, recorder):
    admin("PUT", "/v1/app-groups/dev", group_body(git_host, billing=False))
    settled(admin, f"/v1/rollouts/{admin('POST', '/v1/app-groups/dev/propagate')['id']}")
    secret = eventually("the secret to follow", lambda: apps_in_secret(installation), lambda it: not it["saas/billing"])
    return {"commit": git_host.git("tenants", "rev-parse", "main"), "builds": builds(recorder), "secret": secret}


@pytest.fixture(scope="session")
def swept(turned_off, installation, admin):
    installation.aws("secretsmanager").put_secret_value(SecretId=GROUP_SECRET, SecretString='{"DOCKER_INFOS": "[]"}')
    assert admin("GET", "/v1/app-planes/plain-plane/drift")["unread"] == []
    reply = installation.aws("lambda").invoke(FunctionName=f"{NAME}-sweeper", Payload=b"{}")
    assert "FunctionError" not in reply, reply["Payload"].read()
    return apps_in_secret(installation)


@pytest.fixture(scope="session")
def offboarded(swept, admin, git_host, recorder):
    for name in ("plain", "built"):
        admin("DELETE", f"/v1/tenants/{name}")
    for name in ("plain", "built"):
        settled(admin, f"/v1/tenants/{name}", "DELETED")
    return {"commit": git_host.git("tenants", "rev-parse", "main"), "builds": builds(recorder)}


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def emptied(recovered, installation, admin, recorder):
    for name in ("plain", "built", "made"):
        admin("DELETE", f"/v1/app-planes/{name}-plane")
    for name in ("plain", "built", "made"):
        settled(admin, f"/v1/app-planes/{name}-plane", "DELETED")
    admin("DELETE", "/v1/app-groups/dev")
    secrets = installation.aws("secretsmanager")
    eventually("the secret's deletion", lambda: secrets.describe_secret(SecretId=GROUP_SECRET).get("DeletedDate"))
    return {"builds": builds(recorder)}


@pytest.fixture(scope="session")
def refused(promoted, admin, git_host, recorder, cluster):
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
