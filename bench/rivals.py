"""The same change without Tenantry: turning the last app off. Each works on a copy of the first plane's repository."""

import re
import shutil
import tempfile
import time
from pathlib import Path

from fleet import APPS, Fleet
from git_host import git

ELEMENT = re.compile(rf" *- app: {APPS[-1]}\n.*\n".encode())
BATCH_WRITE_ITEMS = 25


def copy(fleet: Fleet) -> str:
    folder = tempfile.mkdtemp(dir=fleet.root, suffix=".git")
    shutil.copytree(fleet.root / f"{fleet.planes[0]}.git", folder, dirs_exist_ok=True)
    return f"{fleet.host.url}/{Path(folder).name}"


def without_element(text: bytes) -> bytes:
    edited, count = ELEMENT.subn(b"", text)
    assert count == 1
    return edited


def baseline(fleet: Fleet, tenant: str) -> float:
    """What teams script for each tenant: clone, edit, commit, push."""
    url, clone = copy(fleet), Path(tempfile.mkdtemp(dir=fleet.root))
    start = time.monotonic()
    git(clone, "clone", "--quiet", url, ".")
    folder = clone / "tenants" / tenant
    shutil.rmtree(folder / "apps" / APPS[-1])
    (folder / "applicationset.yaml").write_bytes(without_element((folder / "applicationset.yaml").read_bytes()))
    git(clone, "commit", "--quiet", "--all", "--message", f"Remove an app from {tenant}")
    git(clone, "push", "--quiet")
    seconds = time.monotonic() - start
    shutil.rmtree(clone)
    return seconds


def floor(fleet: Fleet) -> float:
    """One shallow fetch, one commit and one push for all tenants, and three small batched table writes for each."""
    url, clone = copy(fleet), Path(tempfile.mkdtemp(dir=fleet.root))
    start = time.monotonic()
    git(clone, "clone", "--quiet", "--bare", "--depth=1", url, ".")
    wanted = "".join(f"main:tenants/{tenant}/applicationset.yaml\n" for tenant in fleet.tenants)
    lists = git(clone, "cat-file", "--batch=<next file>", stdin=wanted.encode()).split(b"<next file>\n")[1:]
    script = [b"commit refs/heads/main\ncommitter Floor <floor@example.com> 0 +0000\ndata 0\nfrom refs/heads/main^0\n"]
    for tenant, text in zip(fleet.tenants, lists, strict=True):
        edited, folder = without_element(text[:-1]), f"tenants/{tenant}"
        script.append(f"D {folder}/apps/{APPS[-1]}\nM 644 inline {folder}/applicationset.yaml\n".encode())
        script.append(b"data %d\n%s\n" % (len(edited), edited))
    git(clone, "fast-import", "--quiet", stdin=b"".join(script))
    git(clone, "push", "--quiet", url, "main")
    for status in ["QUEUED", "RUNNING", "DONE"]:
        items = [{"PK": {"S": f"FLOOR#{it}"}, "SK": {"S": "ROW"}, "status": {"S": status}} for it in fleet.tenants]
        for first in range(0, len(items), BATCH_WRITE_ITEMS):
            puts = [{"PutRequest": {"Item": item}} for item in items[first : first + BATCH_WRITE_ITEMS]]
            fleet.aws("DynamoDB_20120810.BatchWriteItem", {"RequestItems": {fleet.endpoints["table"]: puts}})
    return time.monotonic() - start
