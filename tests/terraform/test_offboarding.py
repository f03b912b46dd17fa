"""The tenant root, applied and destroyed by the real build script against MiniStack on loopback."""

import json
import shutil

from installation import NAME


class Tenant:
    def __init__(self, name, builds):
        self.name, self.builds = name, builds
        self.s3, self.iam = builds.installation.aws("s3"), builds.installation.aws("iam")

    def build(self, action, **more):
        return self.builds.run(action, "tenant", TENANT_ID=self.name, NAMESPACE=self.name, **more)

    def onboard(self):
        self.build("onboarding")
        return self.builds.outputs()["bucket"]

    def offboard_while_failing(self, program, subcommand):
        """Offboards with one subcommand of one program broken."""
        stand_in = self.builds.folder / "bin" / program
        stand_in.write_text(
            f'#!/bin/sh\n[ "$1" != {subcommand} ] || {{ echo "(AccessDenied)" >&2; exit 1; }}\n'
            f'exec "{shutil.which(program)}" "$@"\n'
        )
        stand_in.chmod(0o755)
        log = self.build("offboarding", succeeds=False)
        stand_in.unlink()
        return log

    def buckets(self):
        return {
            it["Name"] for it in self.s3.list_buckets()["Buckets"] if it["Name"].startswith(f"{NAME}-t-{self.name}-")
        }

    def has_role(self):
        return f"{NAME}-t-{self.name}" in [role["RoleName"] for role in self.iam.list_roles()["Roles"]]


def test_data_outlives_the_tenant_and_is_not_inherited(builds):
    tenant = Tenant("acme", builds)
    kept = tenant.onboard()
    # An old version is all that the bucket holds.
    version = tenant.s3.put_object(Bucket=kept, Key="invoice", Body=b"42")["VersionId"]
    tenant.s3.delete_object(Bucket=kept, Key="invoice")

    assert f"Cannot tell whether the bucket {kept} holds data" in tenant.offboard_while_failing("aws", "s3api")
    assert tenant.has_role()

    assert f"Keeping the bucket {kept}" in tenant.offboard_while_failing("tofu", "destroy")
    assert f"Keeping the bucket {kept}" in tenant.build("offboarding")
    assert not tenant.has_role()
    assert all(tenant.s3.get_public_access_block(Bucket=kept)["PublicAccessBlockConfiguration"].values())
    assert tenant.s3.get_bucket_versioning(Bucket=kept)["Status"] == "Enabled"
    assert "TlsOnly" in tenant.s3.get_bucket_policy(Bucket=kept)["Policy"]

    fresh = tenant.onboard()
    assert fresh != kept
    assert kept not in json.dumps(tenant.iam.get_role_policy(RoleName=f"{NAME}-t-acme", PolicyName="bucket"))

    tenant.s3.put_object(Bucket=fresh, Key="invoice", Body=b"43")
    tenant.build("offboarding", PURGE="true")
    assert tenant.buckets() == {kept}
    assert tenant.s3.get_object(Bucket=kept, Key="invoice", VersionId=version)["Body"].read() == b"42"


def test_an_empty_bucket_is_deleted(builds):
    tenant = Tenant("idle", builds)
    assert "0 destroyed" in tenant.build("offboarding")

    bucket = tenant.onboard()
    assert tenant.buckets() == {bucket}
    tenant.offboard_while_failing("tofu", "destroy")
    assert f"The bucket {bucket} is already gone" in tenant.build("offboarding")
    assert tenant.buckets() == set()
    assert not tenant.has_role()


def test_a_probe_plans_and_leaves_nothing(builds):
    tenant = Tenant("probe", builds)
    assert "to add" in tenant.build("probe")
    assert (tenant.buckets(), tenant.has_role()) == (set(), False)
    states = tenant.s3.list_objects_v2(Bucket=builds.installation.state_bucket)["Contents"]
    assert [it["Key"] for it in states if "probe" in it["Key"]] == []
