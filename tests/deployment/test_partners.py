"""What the steps in partners.py leave behind. This file must sort after test_operations.py."""

import pytest
from partners import REGISTRATION


@pytest.mark.parametrize(
    ("kind", "detail_type", "has_folder"),
    [("onboarding", "sbt_aws_provisionSuccess", True), ("offboarding", "sbt_aws_deprovisionSuccess", False)],
)
def test_the_toolkit_is_answered_once_git_has_followed(registered, kind, detail_type, has_folder):
    answer, folders = registered[kind]
    assert (answer["detail-type"], answer["detail"]["tenantRegistrationId"]) == (detail_type, REGISTRATION)
    assert answer["detail"]["jobOutput"].keys() >= {"tenantData", "tenantRegistrationData"}
    assert ("t-5f0c9a1e7b2d4c3a" in folders) == has_folder


def test_a_push_reaches_staging_by_itself_and_prod_after_two_approvals(promoted):
    assert promoted == [["first", "staging"], ["first", "staging"], ["first", "staging", "prod"]]
