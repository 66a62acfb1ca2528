import pytest
from pydantic import ValidationError

from services.access.network import check_listening_address
from services.access.people import claimed_name, listed_actor
from services.config.dashboard import DashboardSettings
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.domain.errors import InputError
from tests.access.test_gate import ALONE, OIDC, TEAM

PROXY = {"user_header": "X-User", "addresses": ["127.0.0.1"]}


def test_a_person_has_one_name_in_any_letter_case():
    kim = Actor("Kim@example.com", Role.SUPPORT, Proof.SIGNED_IN)
    assert listed_actor(OIDC, "KIM@EXAMPLE.COM") == kim


@pytest.mark.parametrize("name", ["", "lee@example.com", "\u212aim@example.com"])
def test_someone_not_listed_has_no_role(name):
    with pytest.raises(Forbidden, match="has no role"):
        listed_actor(OIDC, name)


@pytest.mark.parametrize("verified", [False, "false", None])
def test_an_unverified_address_is_refused(verified):
    with pytest.raises(Forbidden, match="not verified"):
        claimed_name(OIDC.oidc, {"email": "kim@example.com", "email_verified": verified})


def test_listening_beyond_loopback_needs_sign_in():
    check_listening_address(OIDC, "0.0.0.0")
    with pytest.raises(InputError, match="loopback only"):
        check_listening_address(ALONE, "0.0.0.0")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"host": "0.0.0.0"}, "beyond loopback"),
        (TEAM, "to sign in with"),
        ({"proxy": PROXY, "users": TEAM["users"]}, "needs url"),
        ({"proxy": PROXY, "url": TEAM["url"]}, "not listed gets nothing"),
        ({**TEAM, "proxy": PROXY | {"addresses": ["0.0.0.0/0"]}}, "must name the proxy"),
        ({**TEAM, "proxy": PROXY, "users": {"a": "admin", "A": "viewer"}}, "twice"),
    ],
)
def test_unsafe_or_half_made_sign_in_stops_with_its_cause(values, cause):
    with pytest.raises(ValidationError, match=cause):
        DashboardSettings(**values)
