"""The console's page, as the gateway serves it."""

import base64
import gzip
import hashlib

import pytest


@pytest.mark.parametrize("path", ["/console", "/console/tenants/acme", "/console/callback?code=a&state=b"])
def test_every_console_address_gives_anyone_the_same_page(console, installation, path):
    status, _headers, html = installation.fetch(path)
    assert status == 200
    assert html == console["html"]


def test_the_root_leads_to_the_console(installation):
    status, headers, _body = installation.fetch("/")
    assert (status // 100, headers["Location"]) == (3, "/console/")


def test_the_console_fetches_no_other_file(console):
    assert [it for it in console["page"].references if not it.startswith(("data:", "#"))] == []


def test_the_consoles_policy_allows_its_script_and_the_issuer(console, issuer):
    (script,) = console["page"].scripts
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"'sha256-{digest}'" in console["policy"]["script-src"]
    assert issuer.url in console["policy"]["connect-src"]


def test_the_compressed_console_survives_the_gateway(console, installation):
    status, headers, body = installation.fetch("/console/", {"Accept-Encoding": "gzip"})
    assert (status, headers["Content-Encoding"]) == (200, "gzip")
    assert gzip.decompress(body) == console["html"]
