"""Onboarding one tenant whose apps each hold a packed chart of 3 MB, beside `git` pushing the same files."""

import io
import random
import shutil
import tarfile
import time
from pathlib import Path

from figures import report
from fleet import Fleet, group
from git_host import git

CHART_BYTES = 3 << 20


def pack_chart(path: Path) -> None:
    """Random bytes stand for what is compressed already."""
    files = {
        "Chart.yaml": b"apiVersion: v2\nname: packed\nversion: 1.0.0\n",
        "data.bin": random.Random(path.parent.parent.name).randbytes(CHART_BYTES),
    }
    path.parent.mkdir()
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"packed/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def make_chart(folder: Path) -> None:
    shutil.rmtree(folder)
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")
    (folder / "values.yaml").write_text("image: ${{ app.image }}\n")
    pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: app\nspec:\n  containers:\n    - name: app\n"
    (folder / "templates/pod.yaml").write_text(pod + "      image: {{ .Values.image }}\n")
    pack_chart(folder / "charts/packed-1.0.0.tgz")


def push_with_git(made: Fleet, name: str) -> float:
    """It fetches the template, as Tenantry must, and pushes its files to an empty repository."""
    url, clone = made.host.create(f"{name}.git"), made.root / name
    start = time.monotonic()
    git(made.root, "clone", "--quiet", "--depth=1", f"{made.host.url}/template.git", name)
    shutil.rmtree(clone / ".git")
    git(clone, "init")
    git(clone, "add", ".")
    git(clone, "commit", "--quiet", "--message", "Add a tenant")
    git(clone, "push", "--quiet", url, "HEAD:refs/heads/main")
    return time.monotonic() - start


def measure(programs: Path, rounds: int) -> None:
    for charts in [5, 15]:
        with group(programs, charts) as made:
            for app in made.apps:
                make_chart(made.template / "tenants/default/apps" / app)
            made.push_template()
            made.save()
            ours, theirs = [], []
            for number in range(rounds):
                made.add_plane()
                ours.append(made.onboard(1))
                theirs.append(push_with_git(made, f"by-git-{number}"))
            ratio = report(f"{charts} charts, Tenantry", ours) / report(f"{charts} charts, git", theirs)
            print(f"  {ratio:.1f} times as long", flush=True)
