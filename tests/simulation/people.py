"""The chores of the merchant's staff. Like a story, a chore yields where time may pass."""

from copy import deepcopy
from datetime import timedelta
from functools import partial

from services.domain.errors import CouldNotCheck
from services.state.projection import catch_up
from services.workflows.closing.bridge.model import Span
from services.workflows.closing.closing import close_period, prepare_close
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.orders.records import OrdersImport
from services.workflows.imports.kinds.portal_log.records import PortalLogImport
from services.workflows.imports.kinds.statement.records import StatementImport
from services.workflows.imports.options import DecimalMark, ImportOptions
from services.workflows.imports.withdrawing import withdraw
from tests.admin.maintenance.restoring import restore, take_backup
from tests.simulation import files
from tests.world import FINANCE, START

KINDS = {"orders": OrdersImport, "log": PortalLogImport, "statement": StatementImport}


class Staff:
    def __init__(self, scene):
        self.scene, self.world, self.random = scene, scene.world, scene.random

    def bring(self, export, **options):
        """Imports a file as `paydesk import` does. A file without rows is skipped."""
        scene, desk = self.scene, self.world.desk
        file = export(scene.history, **options)
        if file.rows:
            chosen = ImportOptions(decimal=DecimalMark.POINT, **file.options)
            job = FileImport(desk, FINANCE, KINDS[file.kind], file.account, file.text, chosen)
            outcome = job.run()
            # An import may go unrecorded only if it repeats the last file at the same moment.
            last = scene.reach.files_of(file.kind, file.account)[-1:]
            if outcome.count is not None or [each.text for each in last] != [file.text]:
                file.import_id = outcome.batch.id
                self._note_import(file)
            self._derive()
        return file

    def take_back(self, file):
        """Withdraws the file if it is in force, which a restore may have changed."""
        reach = self.scene.reach
        if any(each.import_id == file.import_id for each in reach.files):
            withdraw(self.world.desk, FINANCE, file.import_id, "The wrong file")
            reach.files = [each for each in reach.files if each.import_id != file.import_id]
            self.scene.faults["withdrawal"] += 1
            self._derive()

    def close(self, span):
        """Closes the period. Returns False if the shop cannot be read."""
        desk, accounts = self.world.desk, self.scene.shop_accounts
        try:
            prepare_close(desk, FINANCE, accounts, span)
        except CouldNotCheck:
            return False
        self._derive()
        close_period(desk, FINANCE, accounts, span, waiver="The statement has not come yet")
        self.scene.faults["close"] += 1
        return True

    def put_things_right(self):
        """Withdraws the wrong files, and imports every file that paydesk can ask for."""
        for file in [each for each in self.scene.reach.files if each.is_wrong]:
            self.take_back(file)
        for export in (files.portal_log, files.statement, files.deposit_orders):
            self.bring(export)

    def _note_import(self, file):
        scene = self.scene
        scene.reach.files.append(file)
        scene.faults[f"{'wrong' if file.is_wrong else 'right'} {file.kind} file"] += 1
        if file.is_wrong:
            scene.misled.update(file.rows)

    def _derive(self):
        catch_up(self.world.desk)
        self.scene.reach.catch_up()


def _mistake(export, staff):
    """Imports a wrong file, perhaps after a right one, and then corrects or withdraws it."""
    if staff.random.random() < 0.5:
        staff.bring(export)
        yield
    wrong = staff.bring(export, is_wrong=True)
    yield
    if staff.random.random() < 0.5:
        staff.take_back(wrong)
    else:
        staff.bring(export)


wrong_column = partial(_mistake, files.statement)
wrong_zone = partial(_mistake, files.portal_log)
wrong_orders = partial(_mistake, files.shop_orders)
wrong_deposits = partial(_mistake, files.deposit_orders)


def another_shops_orders(staff):
    wrong = staff.bring(files.orders_of_another_shop)
    yield
    staff.take_back(wrong)


def closing(staff):
    span = staff.scene.period = Span(START, staff.world.clock() + timedelta(seconds=1))
    yield
    if staff.random.random() < 0.6:
        staff.bring(files.statement)
    while not staff.close(span):
        yield


def restoring(staff):
    scene = staff.scene
    backup, reach, began = take_backup(staff.world), deepcopy(scene.reach), staff.world.clock()
    for _ in range(staff.random.randint(1, 4)):
        yield
    restore(staff.world, backup)
    scene.note_restore(reach, began)


MISTAKES = (wrong_column, wrong_zone, wrong_orders, wrong_deposits, another_shops_orders)
