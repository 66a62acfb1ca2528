"""`python -m tests.simulation --seeds 1000`; one seed again with `--first 17 --seeds 1`."""

import logging
import sys
from argparse import ArgumentParser
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from services.core.garbage import collect_less_often
from tests.shortcuts import take_shortcuts
from tests.simulation.run import simulate


def prepare_process():
    logging.disable()
    take_shortcuts()
    collect_less_often()


def main():
    parser = ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="Processes; by default one for each core.")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    faults, failed = Counter(), []
    with ProcessPoolExecutor(options.jobs, initializer=prepare_process) as pool:
        for seed, run in [(seed, pool.submit(simulate, seed)) for seed in seeds]:
            if error := run.exception():
                violations, digest = [f"error: {error!r}\n{error.__cause__}"], "-"
            else:
                violations, digest = run.result().violations, run.result().digest
                faults.update(run.result().counts)
            print(f"seed {seed} {digest}", *violations or ["ok"], sep="\n  " if violations else " ")
            sys.stdout.flush()
            failed += [seed] * bool(violations)
    for fault, number in sorted(faults.items()):
        print(f"{number:8,} {fault}")
    print(f"{len(seeds) - len(failed)} of {len(seeds)} seeds passed.", *failed)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
