"""What each of the steps in steps.py leaves behind, in the order of those steps."""

import json
import re

import eks_token
import pytest
from installation import NAME, eventually
from steps import CLUSTER, TAG


def test_a_group_is_saved_from_ecr_images_and_gets_its_secret(saved, admin):
    assert saved == {"saas/auth": True, "saas/billing": True}
    candidates = admin("GET", "/v1/app-groups/dev/candidates")["items"]
    assert {it["template_dir"]: it["repository_name"] for it in candidates} == {
        "auth-back": "saas/auth",
        "billing-back": "saas/billing",
        "redis": None,
    }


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
