"""What a column's name suggests, for values that could be either of two things."""

import re

_CODES = (
    "id|ids|uid|key|pk|code|no|nr|num|number|ref|reference|zip|zipcode|postcode|postal|plz|fips|"
    "sku|ean|upc|gtin|isbn|barcode|serial|ssn|npi|pin|account|acct|card|ticket|phone|telephone|"
    "tel|mobile|fax|msisdn|version|icd|diag|diagnosis|hash"
)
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


def names_an_amount(name: str) -> bool:
    return any(re.fullmatch(_AMOUNTS, word) for word in _words(name))


def names_a_time(name: str) -> bool:
    """`date_key` and `price_date` do, and `bytes_received` and `updated_by_id` do not."""
    words = _words(name)
    if re.search(r"\b(date|time|timestamp|epoch|at)( (key|id|ms|s))?$", " ".join(words)):
        return True
    is_other = names_a_code(name) or names_an_amount(name)
    return not is_other and any(re.fullmatch(_TIMES, word) for word in words)
