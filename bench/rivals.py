"""The same change without Tenantry: turning the last app off. Each works on a copy of the first plane's repository."""

import re
import shutil
import tempfile
import time
from pathlib import Path

from fleet import Fleet
from git_host import git

BATCH_WRITE_ITEMS = 25


def copy(fleet: Fleet) -> str:
    folder = tempfile.mkdtemp(dir=fleet.root, suffix=".git")
    shutil.copytree(fleet.root / f"{fleet.planes[0]}.git", folder, dirs_exist_ok=True)
    return f"{fleet.host.url}/{Path(folder).name}"


def without_element(text: bytes, app: str) -> bytes:
    edited, count = re.subn(rf" *- app: {app}\n.*\n".encode(), b"", text)
    assert count == 1
    return edited


def baseline(fleet: Fleet, tenant: str) -> float:
    """What teams script for each tenant: clone, edit, commit, push."""
    url, clone = copy(fleet), Path(tempfile.mkdtemp(dir=fleet.root))
    start = time.monotonic()
    git(clone, "clone", "--quiet", "--depth=1", url, ".")
    folder = clone / "tenants" / tenant
    shutil.rmtree(folder / "apps" / fleet.apps[-1])
    listing = folder / "applicationset.yaml"
    listing.write_bytes(without_element(listing.read_bytes(), fleet.apps[-1]))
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
        edited, folder = without_element(text[:-1], fleet.apps[-1]), f"tenants/{tenant}"
        script.append(f"D {folder}/apps/{fleet.apps[-1]}\nM 644 inline {folder}/applicationset.yaml\n".encode())
        script.append(b"data %d\n%s\n" % (len(edited), edited))
    git(clone, "fast-import", "--quiet", stdin=b"".join(script))
    git(clone, "push", "--quiet", url, "main")
    for status in ["QUEUED", "RUNNING", "DONE"]:
        items = [{"PK": {"S": f"FLOOR#{it}"}, "SK": {"S": "ROW"}, "status": {"S": status}} for it in fleet.tenants]
        for first in range(0, len(items), BATCH_WRITE_ITEMS):
            puts = [{"PutRequest": {"Item": item}} for item in items[first : first + BATCH_WRITE_ITEMS]]
            fleet.aws("DynamoDB_20120810.BatchWriteItem", {"RequestItems": {fleet.endpoints["table"]: puts}})
    return time.monotonic() - start
