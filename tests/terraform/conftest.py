"""The roots with their real providers, against MiniStack. scripts/check-infra puts tests/deployment on the path."""

import zipfile

import pytest
from builds import Builds
from installation import FUNCTIONS, Installation, free_port, ministack
from wiretap import Wiretap


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    port = free_port()
    with ministack(tmp_path_factory.mktemp("ministack"), port, f"http://127.0.0.1:{port}"):
        yield port


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """No function is ever invoked here."""
    folder = tmp_path_factory.mktemp("package")
    for name in [*FUNCTIONS, "builds", "renderers"]:
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            archive.writestr("bootstrap", "")
    return {"directory": str(folder), "architecture": "arm64"}


@pytest.fixture(scope="session")
def installer(emulator):
    with Wiretap(emulator) as wiretap:
        yield wiretap


@pytest.fixture(scope="session")
def network(emulator, tmp_path_factory):
    """The control plane's VPC."""
    ec2 = Installation(tmp_path_factory.mktemp("network"), emulator).aws("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.1.0.0/24")["Subnet"]["SubnetId"]
    address = ec2.allocate_address(Domain="vpc")
    ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address["AllocationId"])
    return {
        "id": vpc,
        "subnet_ids": [subnet],
        "security_group_ids": [ec2.create_security_group(GroupName="it", Description="it", VpcId=vpc)["GroupId"]],
        "route_table": ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"],
        "address": address["PublicIp"],
    }


@pytest.fixture(scope="session")
def installation(tmp_path_factory, installer, package, network):
    """With each option that adds to a policy."""
    installation = Installation(tmp_path_factory.mktemp("installation"), installer.server.server_port, installer.url)
    no_wait = 'resource "time_sleep" "pipe_access" {\n  create_duration = "0s"\n}\n'
    (installation.folder / "infra/control-plane/test_override.tf").write_text(no_wait)
    installer.nat_address = network["address"]
    installation.bootstrap()
    installation.install(
        package=package,
        # MiniStack has no managed login.
        oidc={"issuer": "http://127.0.0.1:9", "client_id": "cli", "groups_claim": "groups"},
        vpc={name: network[name] for name in ("id", "subnet_ids", "security_group_ids")},
        codecommit_repository_arns=["arn:aws:codecommit:us-east-1:000000000000:tenants"],
        triggers_enabled=False,
    )
    return installation


@pytest.fixture(scope="session")
def builds(tmp_path_factory, emulator, installation):
    with Wiretap(emulator) as wiretap:
        yield Builds(tmp_path_factory.mktemp("builds"), installation, wiretap)
