"""Every word that is looked for in a column's or a table's name. `column_names` reads them."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SUBJECTS = _words("""customer cust client user person patient member student passenger guest
    subscriber applicant subject uid""")
"""Those whom a table is usually about, unlike their doctors or managers."""
PEOPLE = SUBJECTS | _words("""employee emp contact holder owner author driver doctor agent manager
    household""")
ACCOUNTS = _words("account acct")
"""An account's number stands for its holder, but its name may be "Payroll"."""
HOLDERS = PEOPLE | ACCOUNTS

KEYS = _words("id uid key uuid guid pk")
NUMBERS = _words("no nr nbr num number")
"""These end an id's name, as in `order_no`, and also a measure's, as in `week_number`."""
IDS = KEYS | NUMBERS
CODES = _words("code cd recode код")
LABELS = _words("name full ref hash token unique")
NUMBERED_THINGS = _words("order invoice transaction session visit product item")

PHONES = _words("phone telephone mobile tel fax cell msisdn")
PERSONAL_IDS = _words("ssn nino mrn npi imei passport uid")
PERSONAL_PAPERS = _words("tax national card licence license")
"""Personal only before a word for an id: `tax_id` is, and `tax` is an amount."""
CODE_SYSTEMS = _words("""zip zipcode postcode postal plz cep pincode fips tract индекс 邮编
    sku upc ean gtin isbn barcode icd cpt naics mcc port артикул""")
"""Anywhere in a name, these say that its numbers are labels."""
CODE_ENDINGS = (CODES | CODE_SYSTEMS | PERSONAL_IDS | PHONES) - _words("mobile cell")
CODE_ENDINGS |= _words("ids ref reference serial version diag diagnosis hash")
"""These say so only as the last word: `phone_calls` is a count."""
LONG_CODE_ENDINGS = ACCOUNTS | _words("card ticket mobile")
"""These name a long number, but not in `savings_account` or `months_on_card`."""

COUNTING = _words("num number n no count total days months years")
"""As the first word, these make a count of whatever follows."""
TIME_UNITS = _words("time timestamp ts epoch date year month week day hour minute second")
_SUMS = _words("""amount cents bytes price cost fee total sum count quantity qty revenue sales
    salary income balance value size duration""")
MEASURES = _SUMS | TIME_UNITS
MEASURES |= _words("fare wage pay weight height length distance score rate age at since per")
"""These keep the rest of a name from being read as an id's, so a new one can remove protection."""
AMOUNTS = _SUMS | _words("amt volume population charges cap budget elapsed views")
"""These only say that digits are a number, and neither a date nor text."""

BIRTHS = _words("""dob yob birth born birthday birthdate geburtsdatum geburtsjahr geboortedatum
    naissance nacimiento nascimento nascita рождения 出生日期 生年月日""")
MOMENTS = BIRTHS | _words("""dates datetime time timestamp ts dt epoch unix unixtime utc at on when
    day month period start end since until expiry expires expiration exp due deadline login logout
    signup seen sent paid datum fecha yyyymm yyyymmdd""")
DEMOGRAPHICS = (
    _words("sex gender geschlecht sexe sexo пол 性别 性別"),
    _words("age alter âge edad idade возраст 年龄 年齢"),
    _words("race ethnicity"),
)
AGGREGATES = _words("avg average mean median min max rate ratio population")

REFERENCE_TABLES = _words("""city citi country countri district region state location product item
    article film movie book track album store shop branch brand category categori type genre
    language currency currenci""")
