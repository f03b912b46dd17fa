"""Where the two roots keep their state."""

from installation import NAME


def test_both_roots_keep_their_state_in_the_bucket(installation):
    objects = installation.aws("s3").list_objects_v2(Bucket=installation.state_bucket)["Contents"]
    assert {it["Key"] for it in objects} == {"bootstrap.tfstate", f"{NAME}/control-plane.tfstate"}
    assert "aws_s3_bucket.state" in installation.terraform("bootstrap", "state", "list").split()
