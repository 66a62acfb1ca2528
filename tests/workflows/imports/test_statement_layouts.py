"""The providers' own reports, read with no options. Every row is invented, and every sum was
worked out from the rows, apart from the code.
"""

from datetime import UTC, datetime, timedelta

import pytest

from services.domain.errors import InputError
from services.workflows.closing.bridge.model import Book
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import ImportOptions
from tests.providers.peers import WalletPeer
from tests.workflows.closing.statements import JULY, JUNE, checked_bridge
from tests.world import FINANCE, START

PAYPAL = """\
Date,Time,TimeZone,Name,Type,Status,Currency,Gross,Fee,Net,Transaction ID,Reference Txn ID,\
Invoice Number,Balance Impact
05/31/2026,17:30:00,PDT,A,Express Checkout Payment,Completed,USD,"1,200.00",-35.10,"1,164.90",\
PAY1,,1001,Credit
05/31/2026,17:30:00,PDT,A,Shopping Cart Item,Completed,USD,"1,200.00",,"1,200.00",PAY1,,1001,Memo
06/02/2026,09:00:00,PDT,B,General Authorization,Pending,USD,80.00,0.00,80.00,AUTH2,,1002,Memo
06/03/2026,09:00:00,PDT,B,Website Payment,Reversed,USD,80.00,-2.62,77.38,PAY2,AUTH2,1002,Credit
06/04/2026,10:00:00,PDT,A,Payment Refund,Completed,USD,-200.00,5.80,-194.20,REF1,PAY1,1001,Debit
06/05/2026,11:00:00,PDT,C,Express Checkout Payment,Completed,EUR,50.00,-2.00,48.00,PAY3,,1003,Credit
06/05/2026,11:00:00,PDT,,General Currency Conversion,Completed,EUR,-48.00,0.00,-48.00,FX1,PAY3,,\
Debit
06/05/2026,11:00:00,PDT,,General Currency Conversion,Completed,USD,52.32,0.00,52.32,FX2,PAY3,,Credit
06/10/2026,08:00:00,PDT,B,Hold on Balance for Dispute Investigation,Pending,USD,-77.38,0.00,\
-77.38,HOLD2,PAY2,1002,Debit
06/20/2026,08:00:00,PDT,B,Cancellation of Hold for Dispute Resolution,Denied,USD,77.38,0.00,\
77.38,FREE2,HOLD2,1002,Credit
06/20/2026,08:00:01,PDT,B,Chargeback,Completed,USD,-80.00,0.00,-80.00,BACK2,HOLD2,1002,Debit
06/20/2026,08:00:02,PDT,,Chargeback Fee,Completed,USD,-20.00,0.00,-20.00,FEE2,PAY2,,Debit
06/21/2026,12:00:00,PDT,D,PreApproved Payment Bill User Payment,Completed,USD,-12.00,0.00,-12.00,\
BUY1,,,Debit
06/22/2026,12:00:00,PDT,,Reserve Hold,Pending,USD,-100.00,0.00,-100.00,RES1,,,Debit
06/25/2026,12:00:00,PDT,,General Withdrawal,Pending,USD,-500.00,0.00,-500.00,OUT1,,,Debit
"""
ADYEN = """\
Company Account,Merchant Account,Psp Reference,Merchant Reference,Payment Method,Creation Date,\
TimeZone,Type,Modification Reference,Gross Currency,Gross Debit (GC),Gross Credit (GC),\
Exchange Rate,Net Currency,Net Debit (NC),Net Credit (NC),Commission (NC),Markup (NC),\
Scheme Fees (NC),Interchange (NC)
Co,Shop,PSP1,1001,visa,2026-06-01 02:30:00,CEST,Settled,CAP1,EUR,,100.00,1,EUR,,98.70,,0.60,0.10,\
0.60
Co,Shop,PSP2,1002,mc,2026-06-02 10:00:00,CEST,Settled,CAP2,GBP,,50.00,1.18,EUR,,58.00,,0.35,0.05,\
0.60
Co,Shop,PSP3,1003,ideal,2026-06-03 10:00:00,CEST,Settled,CAP3,EUR,,30.00,1,EUR,,29.75,0.25,,,
Co,Shop,PSP3,1003,ideal,2026-06-04 10:00:00,CEST,Settled,CAP4,EUR,,30.00,1,EUR,,29.75,0.25,,,
Co,Shop,PSP2,1002,mc,2026-06-05 10:00:00,CEST,Refunded,REF2,GBP,10.00,,1.19,EUR,11.90,,,,,
Co,Shop,PSP1,1001,visa,2026-06-13 10:00:00,CEST,Chargeback,CB1,EUR,100.00,,1,EUR,107.50,,7.50,,,
Co,Shop,,,,2026-06-29 04:00:00,CEST,Fee,Transaction Fees June 2026,,,,,EUR,0.44,,,,,
Co,Shop,,,,2026-06-29 04:00:00,CEST,DepositCorrection,Deposit,,,,,EUR,20.00,,,,,
Co,Shop,,,,2026-06-29 04:00:00,CEST,MerchantPayout,"TX1XT batch 4, Shop",,,,,EUR,76.36,,,,,
"""
KOMOJU = """\
Type,Payment External Order#,Payment UUID,Timestamp,Payment Method,Description,Transaction UUID,\
Clearing UUID,Processing Currency,Transaction Amount,Fee Amount,Fee Tax Amount,\
Remittance Currency,Exchange Rate,Settlement Amount,Transfer Date
Capture,1001,pay1,2026-06-01 09:30:00 +0900,konbini,,pay1,,JPY,10000,-275,-27,JPY,,9698,2026-07-31
Capture,1002,pay2,2026-06-02 12:00:00 +0900,credit_card,,pay2,,JPY,4000,-130,-13,JPY,,3857,
Refund,1001,pay1,2026-06-05 12:00:00 +0900,konbini,,ref1,,JPY,-3000,-300,-30,JPY,,-3330,
Chargeback,1002,pay2,2026-06-20 12:00:00 +0900,credit_card,,back2,,JPY,-4000,0,0,JPY,,-4000,
Correction,,,2026-06-25 12:00:00 +0900,,,fix1,,JPY,150,0,0,JPY,,150,
"""
STRIPE = """\
balance_transaction_id,created,created_utc,currency,gross,fee,net,reporting_category,source_id,\
customer_facing_amount,customer_facing_currency,charge_id,payment_intent_id,\
payment_metadata[order_id]
txn_1,2026-05-31 17:30:00,2026-06-01 00:30:00,usd,100.00,3.20,96.80,charge,ch_1,100.00,usd,ch_1,\
pi_1,1001
txn_2,2026-06-02 03:00:00,2026-06-02 10:00:00,usd,32.00,1.55,30.45,charge,ch_2,5000,jpy,ch_2,\
pi_2,1002
txn_3,2026-06-03 03:00:00,2026-06-03 10:00:00,usd,-6.50,0.00,-6.50,refund,re_2,-1000,jpy,ch_2,\
pi_2,1002
txn_4,2026-06-04 03:00:00,2026-06-04 10:00:00,usd,-100.00,15.00,-115.00,dispute,dp_1,-100.00,usd,\
ch_1,pi_1,1001
txn_5,2026-06-24 03:00:00,2026-06-24 10:00:00,usd,100.00,0.00,100.00,dispute_reversal,dp_1,100.00,\
usd,ch_1,pi_1,1001
txn_6,2026-06-25 03:00:00,2026-06-25 10:00:00,usd,-2.00,0.20,-2.20,fee,,,,,,
txn_7,2026-06-26 03:00:00,2026-06-26 10:00:00,usd,-10.00,0.00,-10.00,risk_reserved_funds,,,,,,
txn_8,2026-06-27 03:00:00,2026-06-27 10:00:00,usd,-90.00,0.00,-90.00,payout,po_1,,,,,
"""
# The first payment of every file was made at this time.
FIRST = datetime(2026, 6, 1, 0, 30, tzinfo=UTC)


@pytest.fixture
def wallet(world):
    WalletPeer(world)
    world.clock.now = START + timedelta(days=90)

    def job(content, **options):
        options = ImportOptions(**options)
        return FileImport(world.desk, FINANCE, StatementImport, "wallet", content, options)

    return job


def imported(world, wallet, content, **options):
    result = wallet(content, **options).run()
    world.derive()
    return [str(note) for note in result.notes]


def figures(world, currency, span=JUNE):
    """From the provider's total on, without the lines that are zero."""
    lines = dict(checked_bridge(world, ["wallet"], span).lines(Book(currency)))
    names = list(lines)[list(lines).index("provider") :]
    return " ".join(f"{n}={lines[n].amount.normalize():f}" for n in names if lines[n].amount)


def ids(world, what):
    return sorted(row["id"] for row in world.rows(what))


def test_paypals_activity_download(world, wallet):
    notes = imported(world, wallet, PAYPAL)
    # The Net column of the USD rows that move the balance adds up to 388.40, after 500.00 went out.
    assert figures(world, "USD") == (
        "provider=1280 refunds=-200 chargebacks=-80 fees=-51.92 net=948.08 reserves=-100 "
        "conversions=52.32 provider_adjustments=-12 statement=888.4 settlements=-500"
    )
    assert figures(world, "EUR") == "provider=50 fees=-2 net=48 conversions=-48"
    assert world.one("chargebacks")["order_id"] == "1002"
    assert notes == [
        "The file has your own purchases and their refunds, which count as adjustments (1).",
        "Left out: rows that do not change the balance (2).",
    ]


def test_adyens_settlement_details(world, wallet):
    imported(world, wallet, ADYEN)
    # Adyen pays out all that a batch holds, so the statement's net is the payout.
    assert figures(world, "EUR") == (
        "provider=160 chargebacks=-100 fees=-10.74 net=49.26 reserves=-20 conversions=47.1 "
        "statement=76.36 settlements=-76.36"
    )
    assert figures(world, "GBP") == "provider=50 refunds=-10 net=40 conversions=-40"
    assert ids(world, "payments") == ["CAP4", "PSP1", "PSP2", "PSP3"]
    assert world.one("refunds", id="REF2")["order_id"] == "1002"


def test_komojus_settlement_report(world, wallet):
    imported(world, wallet, KOMOJU)
    assert figures(world, "JPY") == (
        "provider=14000 refunds=-3000 chargebacks=-4000 fees=-775 net=6225 "
        "provider_adjustments=150 statement=6375"
    )
    assert world.one("chargebacks")["order_id"] == "1002"


def test_stripes_itemized_report(world, wallet):
    imported(world, wallet, STRIPE)
    # The net column adds up to 93.55 without the payout.
    assert figures(world, "USD") == (
        "provider=100 fees=-21.95 net=78.05 reserves=-10 conversions=25.5 statement=93.55 "
        "settlements=-90"
    )
    assert figures(world, "JPY") == "provider=5000 refunds=-1000 net=4000 conversions=-4000"
    assert ids(world, "payments") == ["pi_1", "pi_2"]
    assert world.one("chargebacks")["status"] == "returned"


def test_each_is_named_and_read_in_its_own_zone_with_every_word_known(wallet):
    reports = {"PayPal": PAYPAL, "Adyen": ADYEN, "KOMOJU": KOMOJU, "Stripe": STRIPE}
    for name, content in reports.items():
        job = wallet(content)
        preview = job.preview()
        assert str(preview.recognised_as).startswith(name)
        assert (preview.first[0].changed_at, preview.first[0].order_id) == (FIRST, "1001")
        words = [(option, word) for option, some in job.own_words().items() for word in some]
        assert all(job.kind.knows_word(*each) for each in words)


def test_a_dispute_is_lost_for_as_much_as_its_rows_have_taken(world, wallet):
    header = ADYEN.splitlines()[0]
    row = "Co,Shop,PSP1,1001,visa,2026-07-{} 10:00:00,CEST,{},CB1,EUR,{},1,EUR,{},,,,"
    imported(world, wallet, ADYEN)
    returned = row.format("10", "ChargebackReversed", ",100.00", ",100.00")
    imported(world, wallet, f"{header}\n{returned}")
    assert world.one("chargebacks")["status"] == "returned"
    assert "chargebacks" not in figures(world, "EUR")

    taken_again = row.format("20", "SecondChargeback", "100.00,", "100.00,")
    imported(world, wallet, f"{header}\n{taken_again}")
    assert world.one("chargebacks")["status"] == "debited"
    assert "chargebacks=-100 " in figures(world, "EUR")
    assert figures(world, "EUR", JULY) == ""


def test_a_pending_payment_counts_once_a_later_file_has_it_completed(world, wallet):
    header, first = PAYPAL.splitlines()[:2]
    notes = imported(world, wallet, f"{header}\n{first.replace('Completed', 'Pending')}")
    assert figures(world, "USD") == ""
    assert notes == [
        "The file has rows that are pending or have failed, which are in no total (1)."
    ]
    imported(world, wallet, f"{header}\n{first}")
    assert figures(world, "USD") == "provider=1200 fees=-35.1 net=1164.9 statement=1164.9"


def test_a_reference_with_the_gateways_prefix_is_the_order_that_names_the_payment(world, wallet):
    imported(world, wallet, PAYPAL.replace(",1001,", ",WC-1001,").replace(",1003,", ",10030,"))
    usual = {"created_at": START, "payment_method": "paypal"}
    world.import_orders(
        world.order("1001", amount="1200.00", transaction_id="PAY1", refunded="200.00", **usual),
        world.order("1003", amount="50.00", currency="EUR", transaction_id="PAY3", **usual),
        account="wallet",
    )
    assert world.one("orders", id="1001")["result"] == "matched"
    assert "belongs to order 10030" in world.one("orders", id="1003")["reason"]


def test_a_type_that_is_not_known_stops_the_import_until_it_is_mapped(world, wallet):
    content = PAYPAL.replace("Reserve Hold", "Working Capital Payment")
    with pytest.raises(InputError, match=r"Row 15, column 'Type': 'Working Capital.*--type"):
        wallet(content).run()
    imported(world, wallet, content, words={"type": {"Working Capital Payment": "adjustment"}})
    assert "provider_adjustments=-112 statement=888.4" in figures(world, "USD")


def test_a_report_for_an_account_at_another_provider_is_pointed_out(world, wallet):
    preview = FileImport(world.desk, FINANCE, StatementImport, "shop", KOMOJU).preview()
    assert str(preview.notes[0]).endswith("settlement report, but shop is an account at Waffo.")


def test_a_row_that_does_not_fit_the_documents_is_refused(wallet):
    for content, reason in (
        (KOMOJU.replace("-275,-27", "275,27"), "Row 2.*not the amount plus the fee"),
        (KOMOJU.replace("-3000,-300,-30,JPY,,-3330", "3000,0,0,JPY,,3000"), "not fit a refund"),
        (KOMOJU.replace("JPY,4000", "USD,4000"), "Row 3.*another currency"),
        (ADYEN.replace(",98.70,", ",,"), "Row 2, column 'Net Credit"),
        (STRIPE.replace("source_id", "description"), "lacks the column source_id"),
        (PAYPAL.replace("Reversed", "On its way"), "Row 5, column 'Status'"),
    ):
        with pytest.raises(InputError, match=reason):
            wallet(content).run()
