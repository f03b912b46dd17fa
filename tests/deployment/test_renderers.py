"""Helm and Kustomize, as the API's layer has them."""

import os
import subprocess
import zipfile
from pathlib import Path

import pytest
from installation import NAME, unpack_layer
from steps import TAG, group_body


@pytest.mark.parametrize("program", ["helm", "kustomize"])
def test_each_program_runs_with_no_environment_and_has_its_licence(tmp_path, program):
    unpack_layer(tmp_path)
    subprocess.run([tmp_path / "bin" / program, "version"], env={}, check=True)
    licences = (tmp_path / "share" / program / "licenses").rglob("LICENSE")
    assert any("Apache License" in path.read_text() for path in licences)


def test_only_the_functions_that_save_groups_have_the_layer(installation):
    functions = installation.aws("lambda").list_functions()["Functions"]
    assert {it["FunctionName"] for it in functions if it.get("Layers")} == {f"{NAME}-api", f"{NAME}-sweeper"}
    with zipfile.ZipFile(Path(os.environ["TENANTRY_DIST"]) / "api.zip") as archive:
        assert archive.namelist() == ["bootstrap"]


def test_a_save_checks_charts_and_kustomizations_as_rendered(installation, admin, git_host):
    ecr, images = installation.aws("ecr"), ["rendered/reports", "rendered/search"]
    for image in images:
        ecr.create_repository(repositoryName=image)
        ecr.put_image(repositoryName=image, imageTag=TAG, imageManifest='{"image": "one"}')
    apps = [{"repository_name": image, "tag": TAG, "is_use": True} for image in images]
    body = group_body(git_host) | {"registry": {"prefix": "rendered/"}, "docker_infos": apps}
    admin("PUT", "/v1/app-groups/rendered", body)
    assert admin("GET", "/v1/app-groups/rendered/check")["not_checked"] == []
