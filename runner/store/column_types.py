"""Column types that differ between SQLite and PostgreSQL. Released migrations rely on them."""

from sqlalchemy import BigInteger, Connection, Integer, Numeric
from sqlalchemy.types import UserDefinedType


class _Named(UserDefinedType[object]):
    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: object) -> str:
        return self.name


# Only a key declared exactly INTEGER is SQLite's own row id.
INT64 = BigInteger().with_variant(Integer(), "sqlite")
# SQLite leaves numbers and text as they are in a column with no declared type.
ANY_VALUE = _Named("").with_variant(_Named("parameter_value"), "postgresql")
USUALLY_A_NUMBER = _Named("").with_variant(Numeric(), "postgresql")

_COMPARISONS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_NUMBER = "^-{0,1}[0-9]+([.][0-9]+){0,1}(e[-+][0-9]{1,3}){0,1}$"


def create_column_types(connection: Connection) -> None:
    """PostgreSQL has no column of mixed types, so it gets text that compares with numbers."""
    if connection.dialect.name != "postgresql":
        return
    connection.exec_driver_sql("CREATE DOMAIN parameter_value AS text")
    for symbol, word in _COMPARISONS.items():
        otherwise = "true" if word in ("ne", "gt", "ge") else "false"  # text is above all numbers
        connection.exec_driver_sql(
            f"CREATE FUNCTION parameter_value_{word}(parameter_value, numeric) RETURNS boolean "
            f"LANGUAGE sql IMMUTABLE STRICT AS $$ SELECT CASE WHEN $1 ~ '{_NUMBER}' "
            f"THEN $1::numeric {symbol} $2 ELSE {otherwise} END $$"
        )
        connection.exec_driver_sql(
            f"CREATE OPERATOR {symbol} "
            f"(LEFTARG = parameter_value, RIGHTARG = numeric, FUNCTION = parameter_value_{word})"
        )
