"""Renders the local charts. app-plane.tftest.hcl holds the values files to what Terraform really passes."""

import base64
import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

TESTS = Path(__file__).resolve().parent


def helm(command, chart, credential=None):
    options = ["--namespace", "argocd", "--values", TESTS / f"{chart}.values.yaml"]
    if credential is not None:
        options += ["--set-string", "credential=" + base64.b64encode(credential.encode()).decode()]
    return subprocess.run(["helm", *command, TESTS.parent / "charts" / chart, *options], capture_output=True, text=True)


def render(chart, credential=None):
    result = helm(["template"], chart, credential)
    assert result.returncode == 0, result.stderr
    return {document["kind"]: document for document in yaml.safe_load_all(result.stdout) if document}


@pytest.mark.parametrize("chart", sorted(path.name for path in (TESTS.parent / "charts").iterdir()))
def test_lint(chart):
    result = helm(["lint", "--strict"], chart)
    assert result.returncode == 0, result.stdout


def test_each_tenant_folder_gets_a_parent_in_the_planes_project():
    objects = render("root")
    project, root = objects["AppProject"], objects["ApplicationSet"]["spec"]
    parent = root["template"]["spec"]
    assert project["metadata"]["name"] == parent["project"] == "tenantry-seoul"
    assert project["spec"]["sourceRepos"] == [parent["source"]["repoURL"]]
    assert objects["ApplicationSet"]["metadata"]["name"] == "tenantry--seoul"
    assert root["generators"][0]["git"]["directories"] == [
        {"path": "clusters/seoul/*"},
        {"path": "clusters/seoul/default", "exclude": True},
        {"path": "clusters/seoul/*_*", "exclude": True},
    ]
    assert root["generators"][0]["git"]["revision"] == parent["source"]["targetRevision"] == "1.10"
    assert parent["source"]["path"] == "{{ .path.path }}"
    assert parent["source"]["directory"] == {"recurse": True, "exclude": "apps/*"}
    assert "Secret" not in objects


def test_the_root_is_all_of_both_files_with_no_token_left():
    def names(text):
        return sorted((it["kind"], it["metadata"]["name"]) for it in yaml.safe_load_all(text) if it)

    source = "---\n".join((TESTS.parent / "charts/root" / it).read_text() for it in ("argocd.yaml", "cluster.yaml"))
    source = source.replace("$ROLE", "tenantry")
    rendered = helm(["template"], "root").stdout
    assert names(rendered) == names(source.replace("$PROJECT", "tenantry-seoul").replace("$ROOT", "tenantry--seoul"))
    assert not re.findall(r"\$[A-Z_]+", rendered)


def test_two_planes_share_no_object_on_a_hub_and_send_only_their_lists_there():
    def on_hub(plane):
        values = f"plane={plane},destination={plane},hub=in-cluster,registration.name={plane}"
        arguments = ["template", "--set", values, "--set", "files={argocd.yaml,hub.yaml}"]
        objects = filter(None, yaml.safe_load_all(helm(arguments, "root", '{"password": "x"}').stdout))
        return {(it["kind"], it["metadata"]["name"]): it for it in objects}

    seoul = on_hub("seoul")
    assert len(seoul) == 8
    assert not seoul.keys() & on_hub("busan").keys()
    parent, lists = (
        seoul["ApplicationSet", it]["spec"]["template"]["spec"] for it in ("tenantry--seoul", "tenantry--seoul--lists")
    )
    assert (parent["destination"]["name"], lists["destination"]["name"]) == ("seoul", "in-cluster")
    assert parent["source"]["directory"]["exclude"] == "{apps/*,applicationset.yaml}"


def test_a_value_that_looks_like_a_token_is_kept():
    rendered = helm(["template", "--set-string", "git.branch=a$ROOT"], "root").stdout
    (root,) = (it for it in yaml.safe_load_all(rendered) if it and it["kind"] == "ApplicationSet")
    assert root["spec"]["generators"][0]["git"]["revision"] == "a$ROOT"


@pytest.mark.parametrize(("version", "accepted"), [("1.29.9", False), ("1.30.0-eks-1234567", True)])
def test_the_root_needs_a_kubernetes_with_admission_policies(version, accepted):
    assert (helm(["template", "--kube-version", version], "root").returncode == 0) == accepted


def test_the_credential_keeps_its_values_and_serves_only_the_planes_repository():
    fields = {"githubAppID": 123456789, "githubAppPrivateKey": "a,b\nc: d\n", "url": "https://other.example.com"}
    data = render("root", json.dumps(fields))["Secret"]["data"]
    assert {name: base64.b64decode(value).decode() for name, value in data.items()} == {
        "type": "git",
        "url": "https://git.example.com/saas/tenants.git",
        "githubAppID": "123456789",
        "githubAppPrivateKey": "a,b\nc: d\n",
    }


def test_a_credential_that_is_not_json_is_refused_without_being_shown():
    result = helm(["template"], "root", "hunter2")
    assert result.returncode != 0
    assert "must name a secret that holds a JSON object" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


def test_nodes_are_disrupted_slowly_and_hide_their_role():
    objects = render("nodes")
    pool, node_class = objects["NodePool"]["spec"], objects["EC2NodeClass"]
    assert pool["disruption"]["consolidateAfter"] == "60m"
    assert pool["disruption"]["budgets"] == [{"nodes": "1"}]
    assert pool["template"]["spec"]["nodeClassRef"]["name"] == node_class["metadata"]["name"]
    assert node_class["spec"]["metadataOptions"]["httpPutResponseHopLimit"] == 1
