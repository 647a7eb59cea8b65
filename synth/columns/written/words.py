"""The only words that a found form may hold. A fixed list can give away nobody's cell."""

# ruff: noqa: RUF001

BLANKS = (
    *("", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat"),
    *("null", "(null)", "none", "nil", "\\n", "missing", "unknown", "0000-00-00", "00/00/0000"),
    *("0000-00-00 00:00:00", "00.00.0000"),
)
CURRENCIES = (
    *"$€£¥₹₩₽₺₪₫฿₦₱₴",
    *("US$", "R$", "A$", "C$", "CA$", "AU$", "NZ$", "HK$", "S$", "MX$", "kr", "kr.", "zł", "Kč"),
    *("Ft", "Fr.", "Rs", "Rs.", "Rp", "RM", "lei", "円", "元", "USD", "EUR", "GBP", "JPY", "CHF"),
    *("CAD", "AUD", "NZD", "CNY", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "RON", "BRL"),
    *("MXN", "ZAR", "SGD", "HKD", "KRW", "TRY", "AED", "SAR", "ILS", "THB", "IDR", "RUB", "NGN"),
)
# Only after the number: letters in front of one make a code, such as W12.
UNITS = (
    *("%", "‰", "kg", "g", "mg", "lb", "lbs", "oz", "km", "m", "cm", "mm", "mi", "ft", "ml", "°C"),
    *("°F", "kWh", "m²", "sqft", "km/h", "mph", "ms", "min", "hours", "days", "months", "years"),
)
GROUP_MARKS = ",.'’ \u00a0\u202f"
# Zone names are carried as plain text, since several of them stand for more than one offset.
ZONE_NAMES = ("EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT", "CET", "CEST", "BST", "IST")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_MONTHS = (
    "January February March April May June July August September October November December",
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
_SHORT_MONTHS = (
    "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec",
    "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "janv févr mars avr mai juin juil août sept oct nov déc",
    "ene feb mar abr may jun jul ago sep oct nov dic",
    "gen feb mar apr mag giu lug ago set ott nov dic",
    "jan fev mar abr mai jun jul ago set out nov dez",
    "jan feb mrt apr mei jun jul aug sep okt nov dec",
)
MONTHS = [names.split() for names in _MONTHS]
SHORT_MONTHS = [names.split() for names in _SHORT_MONTHS]
MONTH_NUMBERS = {
    name.lower(): number for names in MONTHS + SHORT_MONTHS for number, name in enumerate(names, 1)
}
