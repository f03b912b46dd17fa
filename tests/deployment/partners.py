"""The steps that follow those of checkups.py: work that other services start."""

import json

import policy
import pytest
from installation import ACCOUNT, NAME, REGION, TOOLKIT_BUS, eventually
from steps import add_plane, group_body, settled

REGISTRATION = "0b1c2d3e-0000-4000-8000-000000000001"
PUSHED_TAG = "main-7"


@pytest.fixture(scope="session")
def registered(recovered_table, installation, git_host):
    """The SaaS Builder Toolkit onboards a tenant and offboards it. Returns each answer, with the folders after it."""
    sqs, events = installation.aws("sqs"), installation.aws("events")
    queue = sqs.create_queue(QueueName="toolkit-listener")["QueueUrl"]
    events.put_rule(Name="answers", EventBusName=TOOLKIT_BUS, EventPattern='{"source": ["sbt.application.plane"]}')
    target = {"Id": "queue", "Arn": policy.arn("sqs", "toolkit-listener")}
    events.put_targets(Rule="answers", EventBusName=TOOLKIT_BUS, Targets=[target])
    detail = {"tenantRegistrationId": REGISTRATION, "tenantId": "5f0c9a1e-7b2d-4c3a-9e8f-0123456789ab", "tier": "basic"}

    def ask(kind):
        request = {"Source": "sbt.control.plane", "DetailType": f"sbt_aws_{kind}Request", "Detail": json.dumps(detail)}
        events.put_events(Entries=[request | {"EventBusName": TOOLKIT_BUS}])
        (message,) = eventually("an answer", lambda: sqs.receive_message(QueueUrl=queue).get("Messages"))
        sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])
        return json.loads(message["Body"]), git_host.git("tenants", "ls-tree", "--name-only", "main:live-tenants")

    return {kind: ask(kind) for kind in ("onboarding", "offboarding")}


def announce_push(installation):
    """Only AWS may put an event from `aws.ecr` on a bus, so this does the bus's part, by the deployed rules."""
    events = installation.aws("events")
    detail = {"action-type": "PUSH", "result": "SUCCESS", "repository-name": "saas/auth", "image-tag": PUSHED_TAG}
    envelope = {
        "id": REGISTRATION,
        "account": ACCOUNT,
        "region": REGION,
        "time": "2026-01-01T00:00:00Z",
        "resources": [],
    }
    event = json.dumps(envelope | {"source": "aws.ecr", "detail-type": "ECR Image Action", "detail": detail})
    rules = [it for it in events.list_rules()["Rules"] if it["State"] == "ENABLED" and it.get("EventPattern")]
    (rule,) = [it for it in rules if events.test_event_pattern(EventPattern=it["EventPattern"], Event=event)["Result"]]
    (target,) = events.list_targets_by_rule(Rule=rule["Name"])["Targets"]
    installation.aws("lambda").invoke(FunctionName=target["Arn"], InvocationType="Event", Payload=event)


@pytest.fixture(scope="session")
def promoted(registered, installation, admin, git_host, issuer):
    """ECR announces a push, which three groups pass on. Returns who has the tag after no, one and two approvals."""
    # A sweep would find the image too, and hide an event that starts nothing.
    installation.aws("events").disable_rule(Name=f"{NAME}-sweeper-schedule")
    follower = {"auto_promote": True}
    gate = {"protected": True, "strategy": {"waves": [{"percent": 100, "approvers": 2}]}}
    stages = {
        "first": {"follow": {"auth": {"pattern": "main-*"}}},
        "staging": follower | {"promote_from": "first"},
        "prod": follower | gate | {"promote_from": "staging"},
    }
    for name, fields in stages.items():
        admin("PUT", f"/v1/app-groups/{name}", group_body(git_host) | fields)
        add_plane(admin, git_host, name, app_group=name)
        admin("PUT", f"/v1/tenants/{name}", {"app_plane": f"{name}-plane"})
        settled(admin, f"/v1/tenants/{name}")

    def holders():
        files = {
            it: git_host.git("tenants", "show", f"main:{it}-tenants/{it}/apps/auth-back/rollout.yaml") for it in stages
        }
        return [name for name, text in files.items() if PUSHED_TAG in text]

    installation.aws("ecr").put_image(repositoryName="saas/auth", imageTag=PUSHED_TAG, imageManifest='{"pushed": true}')
    # A bus may deliver an event twice.
    announce_push(installation)
    announce_push(installation)
    (rollout,) = eventually(
        "prod to await approval",
        lambda: admin("GET", "/v1/rollouts?app_group=prod")["items"],
        lambda items: [it["status"] for it in items] == ["AWAITING_APPROVAL"],
    )
    path, seen = f"/v1/rollouts/{rollout['id']}", [holders()]
    assert admin("POST", f"{path}/approve")["status"] == "AWAITING_APPROVAL"
    seen.append(holders())
    installation.request(issuer.token("second", groups=["tenantry-operator"]), "POST", f"{path}/approve")
    settled(admin, path)
    installation.aws("events").enable_rule(Name=f"{NAME}-sweeper-schedule")
    return [*seen, holders()]
