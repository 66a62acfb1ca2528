"""Which objects count in a bridge, for both its items and its sums."""

from sqlalchemy import Text, and_, func, type_coerce

from services.domain.objects import PAYMENT_KINDS, Kind, Phase
from services.state.chargebacks.board import DECIDED
from services.store.tables.state import objects

_O = objects.c
_SOUND = and_(_O.confirmed, ~_O.contested, ~_O.money_conflict, ~_O.not_found)

COUNTED = and_(_SOUND, _O.amount.is_not(None), _O.currency.is_not(None))
TAKEN = and_(_O.phase == Phase.SUCCEEDED, COUNTED, _O.amount != 0)
DOUBTFUL = and_(_O.phase.in_([Phase.SUCCEEDED, Phase.LOST]), ~COUNTED) | _O.phase.in_(
    [Phase.UNDETERMINED, Phase.UNKNOWN]
)

HAS_FEE = func.coalesce(type_coerce(_O.details, Text), "").contains('"fee_amount"')
FEE_IS_DUE = and_(HAS_FEE, _SOUND, (_O.kind != Kind.CHARGEBACK) | _O.phase.in_(DECIDED))
# These have a fee, whether or not anybody has told it.
CHARGED = and_(_O.kind.in_(PAYMENT_KINDS), TAKEN) | and_(
    _O.kind.in_([*PAYMENT_KINDS, Kind.CHARGEBACK]), _O.phase.in_(DECIDED), COUNTED
)
