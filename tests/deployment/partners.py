"""The steps that follow those of checkups.py: work that other services start."""

import json

import policy
import pytest
from installation import TOOLKIT_BUS, eventually

REGISTRATION = "0b1c2d3e-0000-4000-8000-000000000001"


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
