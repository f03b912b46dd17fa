"""Who gets through the gateway, and what the API then lets them do.

Some of these need the group that test_lifecycle.py deletes, so this file must sort before that one.
"""

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from steps import TAG


def test_health_needs_no_token(installation):
    assert installation.request(None, "GET", "/v1/health")[0] == 200


def test_the_api_tells_anyone_where_to_sign_in(installation, issuer):
    status, reply = installation.request(None, "GET", "/v1/auth")
    assert status == 200
    assert (reply["issuer"], reply["client_id"]) == (issuer.url, issuer.CLIENT_ID)


@pytest.mark.parametrize(
    "route",
    ["GET /v1/tenants", "PUT /v1/tenants/acme", "POST /v1/health", "GET /v1/no-such", "POST /console", "GET /consoles"],
)
def test_no_token_gives_401(installation, route):
    assert installation.request(None, *route.split()) == (401, {"message": "Unauthorized"})


@pytest.mark.parametrize("flaw", [{"exp": 1}, {"client_id": "another"}, {"iss": "https://another.example"}])
def test_an_admin_token_that_is_stale_or_not_ours_gives_401(installation, issuer, flaw):
    assert (
        installation.request(issuer.token("alice", groups=["tenantry-admin"], **flaw), "GET", "/v1/tenants")[0] == 401
    )


def test_a_token_signed_with_another_key_gives_401(installation, issuer):
    token = issuer.token("alice", key=rsa.generate_private_key(65537, 2048), groups=["tenantry-admin"])
    assert installation.request(token, "GET", "/v1/tenants")[0] == 401


def test_the_gateway_refuses_a_token_without_a_scope(installation, issuer):
    token = issuer.token("alice", groups=["tenantry-admin"], scope="openid")
    assert installation.request(token, "GET", "/v1/tenants") == (403, {"message": "Forbidden"})


def test_a_viewer_reads_and_its_write_gives_403(saved, installation, issuer, admin, git_host):
    token = issuer.token("victor", groups=["tenantry-viewer"])
    assert installation.request(token, "GET", "/v1/image-settings")[0] == 200
    assert installation.request(token, "PUT", "/v1/image-settings/auth", {"alias": "Sign-in"})[0] == 403
    assert admin("GET", "/v1/image-settings")["items"] == []


def test_the_deployer_scope_may_set_a_tag_and_not_add_a_tenant(saved, installation, issuer):
    token = issuer.token("ci", scope="tenantry/deployer")
    assert installation.request(token, "PUT", "/v1/app-groups/dev/apps/auth/tag", {"tag": TAG})[0] == 200
    assert installation.request(token, "PUT", "/v1/tenants/sneaked", {"app_plane": "plain-plane"})[0] == 403


def test_a_user_in_no_group_cannot_read(installation, issuer):
    assert installation.request(issuer.token("nobody"), "GET", "/v1/tenants")[0] == 403
