"""What the steps in checkups.py find. This file must sort after test_lifecycle.py, whose steps come first."""

import json

import pytest
from checkups import NEW_TAG
from loopback import Recorder


def failed(checks):
    return {name for name, check in checks.items() if check["status"] == "failed"}


def test_doctor_proves_each_link_of_a_sound_installation(doctored):
    passed = {name for name, check in doctored["sound"].items() if check["status"] == "passed"}
    assert failed(doctored["sound"]) == set()
    assert passed >= {
        "stream to router",
        "router to state machine",
        "git-credentials as argocd-sync",
        "live: DOCKER_INFOS as docker-infos-sync",
        "registry as api",
        "live-plane: git push as git-update",
        "build",
    }
    assert [(it["ACTION"], it["TERRAFORM_ROOT"]) for it in doctored["builds"]] == [("probe", "tenant")]


@pytest.mark.parametrize(
    ("fault", "check", "cause", "fix"),
    [
        ("stream", "stream to router", "no answer", "Pipe or mapping"),
        ("machine", "router to state machine", "states:StartExecution", "router's role"),
        ("registry", "registry as api", "ecr:DescribeRepositories", "role of api"),
        ("token", "live-plane: git read as git-update", "wrong or has expired", "git-credentials"),
        ("branch", "live-plane: git push as git-update", "main needs a review", "push to the branch"),
        ("quota", "build", "more than 0 builds", "L-9D07B6EF"),
    ],
)
def test_doctor_names_each_fault_and_its_fix(doctored, fault, check, cause, fix):
    found = doctored[fault][check]
    assert found["status"] == "failed" and cause in found["detail"] and fix in found["fix"], found
    assert fault in ("token", "branch") or failed(doctored[fault]) == {check}


def test_doctor_leaves_nothing_behind(doctored):
    assert doctored["after"] == doctored["before"]


def test_a_lost_table_is_restored_with_no_commit_and_no_build_and_a_tag_deploys(recovered_table, git_host):
    assert recovered_table["after"] == recovered_table["before"]
    assert "No drift" in recovered_table["drift"]
    files = [
        git_host.git("tenants", "show", f"main:live-tenants/{it}/apps/auth-back/rollout.yaml")
        for it in ("free", "held")
    ]
    assert [NEW_TAG in text for text in files] == [True, False]


def test_doctor_tries_a_cluster_as_both_functions(refused, doctor):
    checks = doctor("--no-build")
    assert failed(checks) == {"adopted-plane: cluster as api", "adopted-plane: cluster as argocd-sync"}


def test_doctor_holds_quotas_against_a_plan(doctor, installation, recorder):
    quotas = {"L-9D07B6EF": 0.0, "L-1216C47A": 32.0, "L-0263D0A3": 5.0, "L-F678F1CE": 5.0}
    ec2 = installation.aws("ec2")
    for _ in range(2):
        ec2.allocate_address(Domain="vpc")

    with Recorder(recorder.emulator_port) as account:

        def quota(_forward):
            value = quotas[json.loads(account.requests[-1].body)["QuotaCode"]]
            return 200, [], json.dumps({"Quota": {"Value": value}}).encode()

        account.faults["GetServiceQuota"] = quota
        assert failed(doctor("--quotas", aws=account.url)) == {"CodeBuild builds at once"}
        large = doctor("--quotas", "--planes", "2", "--tenants", "3000", "--vcpus", "64", aws=account.url)
    assert failed(large) == {"CodeBuild builds at once", "vCPUs", "Elastic IPs", "IAM roles"}
    assert "--quota-code L-0263D0A3 --desired-value 6" in large["Elastic IPs"]["fix"]
