"""The steps that follow those of steps.py: `tenantry doctor` with faults planted, and the loss of the table."""

import contextlib
import json

import pytest
from installation import NAME, eventually
from steps import add_plane, builds, group_body, settled

NEW_TAG = "2.0.0-RELEASE"


def items(installation):
    pages = installation.aws("dynamodb").get_paginator("scan").paginate(TableName=installation.outputs["table_name"])
    return [item for page in pages for item in page["Items"]]


def denial(action):
    answer = {"__type": "AccessDeniedException", "message": f"not authorized to perform: {action}"}
    return lambda _forward: (400, [], json.dumps(answer).encode())


@contextlib.contextmanager
def answering(recorder, operation, answer):
    recorder.faults[operation] = answer
    yield
    del recorder.faults[operation]


@contextlib.contextmanager
def stream_stopped(installation):
    functions = installation.aws("lambda")
    (mapping,) = functions.list_event_source_mappings(FunctionName=f"{NAME}-router")["EventSourceMappings"]
    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
    yield
    functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=True)


@contextlib.contextmanager
def branch_protected(git_host):
    hook = git_host.folder / "tenants.git/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho 'main needs a review'\nexit 1\n")
    hook.chmod(0o755)
    yield
    hook.unlink()


@contextlib.contextmanager
def token_expired(git_host):
    valid, git_host.authorization = git_host.authorization, "Basic another"
    yield
    git_host.authorization = valid


@pytest.fixture(scope="session")
def in_service(emptied, admin, git_host):
    admin("PUT", "/v1/app-groups/live", group_body(git_host))
    add_plane(admin, git_host, "live", app_group="live", provisioner={"tenant_root": "tenant"})
    for name in ("free", "held"):
        admin("PUT", f"/v1/tenants/{name}", {"app_plane": "live-plane"})
        settled(admin, f"/v1/tenants/{name}")
    admin("PUT", "/v1/tenants/held/pin", {"reason": "an audit"})


@pytest.fixture(scope="session")
def doctor(installation, token):
    def run(*options, aws=None):
        """Returns the checks by name."""
        done = installation.cli(token, "doctor", "--json", *options, aws=aws)
        assert done.stdout, done.stderr
        checks = {it["name"]: it for it in json.loads(done.stdout)["items"]}
        assert done.returncode == any(it["status"] == "failed" for it in checks.values()), done
        return checks

    return run


@pytest.fixture(scope="session")
def doctored(in_service, doctor, installation, recorder, git_host):
    """What it says of a sound installation, and with each fault."""

    def traces():
        return sorted(map(str, (it for it in items(installation) if it["PK"]["S"] != "ACCESS#audit"))), git_host.git(
            "tenants", "for-each-ref"
        )

    no_quota = {"__type": "AccountLimitExceededException", "message": "Cannot have more than 0 builds in queue"}
    before, started = traces(), len(builds(recorder))
    said = {"sound": doctor(), "builds": builds(recorder)[started:]}
    faults = {
        "machine": answering(recorder, "StartExecution", denial("states:StartExecution")),
        "registry": answering(recorder, "DescribeRepositories", denial("ecr:DescribeRepositories")),
        "token": token_expired(git_host),
        "branch": branch_protected(git_host),
    }
    for name, fault in faults.items():
        with fault:
            said[name] = doctor("--no-build")
    with answering(recorder, "StartBuild", lambda _forward: (400, [], json.dumps(no_quota).encode())):
        said["quota"] = doctor()
    with stream_stopped(installation):
        said["stream"] = doctor("--timeout", "5")
    return said | {"before": before, "after": traces()}


@pytest.fixture(scope="session")
def recovered_table(doctored, installation, token, admin, recorder, git_host):
    def tenantry(*arguments):
        done = installation.cli(token, *arguments)
        assert done.returncode == 0, done
        return done.stdout

    def state():
        return admin("GET", "/v1/tenants"), git_host.git("tenants", "rev-parse", "main"), builds(recorder)

    backup, before = installation.folder / "backup.json", state()
    backup.write_text(tenantry("export", "--all"))
    for item in items(installation):
        installation.aws("dynamodb").delete_item(
            TableName=installation.outputs["table_name"], Key={"PK": item["PK"], "SK": item["SK"]}
        )
    assert admin("GET", "/v1/tenants")["items"] == []

    tenantry("restore", str(backup))
    installation.aws("lambda").invoke(FunctionName=f"{NAME}-sweeper", Payload=b"{}")
    drift = eventually("no drift", lambda: installation.cli(token, "drift"), lambda it: it.returncode == 0, seconds=20)
    after = state()
    installation.aws("ecr").put_image(repositoryName="saas/auth", imageTag=NEW_TAG, imageManifest='{"new": true}')
    tenantry("group", "set-tag", "live", "auth", NEW_TAG)
    tenantry("propagate", "live", "--wait")
    return {"before": before, "after": after, "drift": drift.stdout}
