"""What a column's name suggests, for values that could be either of two things."""

import re

_CODES = (
    "id|ids|uid|key|pk|code|no|nr|number|ref|reference|zip|zipcode|postcode|postal|plz|fips|sku|"
    "ean|upc|gtin|isbn|barcode|serial|ssn|npi|phone|telephone|tel|fax|msisdn|version|icd|diag|"
    "diagnosis|hash"
)
# These name a long number too, but not `savings_account` or `months_on_card`.
_LONG_CODES = "num|account|acct|card|ticket|mobile"
_AMOUNTS = (
    "amount|amt|price|cost|total|sum|count|cents|bytes|size|revenue|sales|salary|income|balance|"
    "value|volume|population|quantity|qty|fee|charges|cap|budget|duration|elapsed|views"
)
_TIMES = (
    "date|dates|datetime|time|timestamp|ts|dt|epoch|unix|unixtime|utc|at|on|when|day|month|period|"
    "dob|born|birth|birthday|birthdate|start|end|since|until|expiry|expires|expiration|exp|due|"
    "deadline|login|logout|signup|seen|sent|paid|datum|fecha|[a-z]*date|[a-z]{3,}ed|yyyymm(dd)?"
)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_a_code(name: str) -> bool:
    return any(re.fullmatch(_CODES, word) for word in _words(name)[-1:])


def names_no_time(name: str) -> bool:
    is_long_code = any(re.fullmatch(_LONG_CODES, word) for word in _words(name)[-1:])
    return is_long_code or names_a_code(name) or names_an_amount(name)


def names_an_amount(name: str) -> bool:
    return any(re.fullmatch(_AMOUNTS, word) for word in _words(name))


def names_a_time(name: str) -> bool:
    """`date_key` and `price_date` do, and `bytes_received` and `updated_by_id` do not."""
    words = _words(name)
    if re.search(r"\b(date|time|timestamp|epoch|at)( (key|id|ms|s))?$", " ".join(words)):
        return True
    return not names_no_time(name) and any(re.fullmatch(_TIMES, word) for word in words)
