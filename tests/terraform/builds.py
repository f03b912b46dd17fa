"""The build script, run as the installation's CodeBuild project would run it."""

import base64
import json
import os
import shutil
import subprocess

from installation import CHECKOUT, NAME, environment

REMOTE_CHARTS = {"argocd": "10.11.0", "argo_rollouts": "2.41.1", "karpenter": "1.14.1", "karpenter_crds": "1.14.1"}
# Helm needs a cluster that answers, and MiniStack's does not.
WITHOUT_HELM = " ".join(f"-exclude=helm_release.{name}" for name in [*REMOTE_CHARTS, "nodes", "root"])


def copy_roots(folder):
    """With empty charts in place of those that would be downloaded, and without the wait for KMS."""
    for part in ("build", "tenant", "app-plane"):
        shutil.copytree(CHECKOUT / "infra" / part, folder / part, ignore=shutil.ignore_patterns("tests", ".terraform*"))
    overrides = {"time_sleep": {"key_tags": {"create_duration": "0s"}}, "helm_release": {}}
    for name, version in REMOTE_CHARTS.items():
        chart = folder / "charts" / name
        chart.mkdir(parents=True)
        (chart / "Chart.yaml").write_text(f"apiVersion: v2\nname: empty\nversion: {version}\n")
        overrides["helm_release"][name] = {"repository": None, "chart": str(chart)}
    (folder / "app-plane/test_override.tf.json").write_text(json.dumps({"resource": overrides}))


class Builds:
    def __init__(self, folder, installation, wiretap):
        self.folder, self.installation, self.wiretap = folder, installation, wiretap
        copy_roots(folder)
        (folder / "bin").mkdir()
        (project,) = installation.aws("codebuild").batch_get_projects(names=[f"{NAME}-provision"])["projects"]
        self.project = {it["name"]: it["value"] for it in project["environment"]["environmentVariables"]}

    def run(self, action, root, succeeds=True, **variables):
        """Returns the log."""
        settings = environment(self.folder, self.wiretap.url) | self.project
        settings |= {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
            "AWS_DEFAULT_REGION": settings["AWS_REGION"],
            "AWS_MAX_ATTEMPTS": "3",
            # S3 Control puts the account's id before the endpoint's host. A proxy needs no address for that name.
            "HTTP_PROXY": self.wiretap.url,
            "HTTPS_PROXY": "http://127.0.0.1:9",
            "NO_PROXY": "127.0.0.1",
            "OUTPUTS_FILE": str(self.folder / "outputs"),
            "PLANE_ID": "seoul",
            "GIT_URL": "https://git.example.com/tenants.git",
            "GIT_BRANCH": "main",
            "GIT_PATH": "tenants",
        }
        settings |= variables | {"ACTION": action, "TERRAFORM_ROOT": root}
        command = ["sh", self.folder / "build/run.sh"]
        build = subprocess.run(command, env=settings, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert (build.returncode == 0) == succeeds, build.stdout[-6000:]
        return build.stdout

    def outputs(self):
        return json.loads(base64.b64decode((self.folder / "outputs").read_text()))
