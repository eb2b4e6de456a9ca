"""Password hashes and the limits on guessing."""

import pytest

from assay_core.errors import BadRequest, NotSignedIn, TooMany
from assay_core.passwords import hash_password, verify_password
from assay_core.throttle import SignInThrottle


async def test_a_password_matches_only_its_own_salted_hash():
    first, second = await hash_password("caf\u00e9 au lait"), await hash_password("caf\u00e9 au lait")
    assert first != second
    assert await verify_password(first, "cafe\u0301 au lait")
    assert not await verify_password(first, "cafe au lait\ud800")
    assert not await verify_password(None, "")


@pytest.mark.parametrize("length", [7, 1025])
async def test_a_password_has_bounds(length):
    with pytest.raises(BadRequest, match="from 8 to 1024"):
        await hash_password("x" * length)


def guesses_allowed(throttle, guesses):
    allowed = 0
    for name, address in guesses:
        with pytest.raises((NotSignedIn, TooMany)), throttle.attempt(name, address):
            allowed += 1
            raise NotSignedIn
    return allowed


@pytest.mark.parametrize(
    ("guesses", "allowed"),
    [
        ([("ada", "here")] * 99, 5),
        ([(f"name{n}", "here") for n in range(99)], 30),
        ([(None, "here")] * 99, 30),
        ([("ada", f"place{n}") for n in range(99)], 50),
    ],
)
def test_guesses_are_limited_until_five_minutes_have_passed(guesses, allowed):
    now = 0
    throttle = SignInThrottle(lambda: now)
    assert guesses_allowed(throttle, guesses) == allowed
    now = 299
    assert guesses_allowed(throttle, guesses) == 0
    now = 300
    assert guesses_allowed(throttle, guesses) == allowed


def test_neither_a_success_nor_a_refusal_uses_up_a_try():
    throttle = SignInThrottle(lambda: 0)
    for _ in range(99):
        with throttle.attempt("ada", "here"):
            pass
    assert guesses_allowed(throttle, [("ada", "here")] * 99) == 5
    assert guesses_allowed(throttle, [("bob", "here"), ("ada", "there")]) == 2
