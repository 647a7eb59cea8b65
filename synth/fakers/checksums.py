"""The check digits of card numbers (Luhn) and bank accounts (IBAN, ISO 7064 mod 97)."""

import re

_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


def luhn_completed(number: str) -> str:
    """`number` with its last digit set so that it passes the check."""
    digits = [int(digit) for digit in reversed(number[:-1]) if digit.isdigit()]
    total = sum(_DOUBLED[digit] for digit in digits[::2]) + sum(digits[1::2])
    return f"{number[:-1]}{-total % 10}"


def iban_completed(account: str) -> str:
    """`account` with its third and fourth characters set so that it passes the check."""
    turned = re.sub(r"[^0-9A-Za-z]", "", f"{account[4:]}{account[:2]}00")
    remainder = int("".join(str(int(character, 36)) for character in turned)) % 97
    return f"{account[:2]}{98 - remainder:02d}{account[4:]}"
