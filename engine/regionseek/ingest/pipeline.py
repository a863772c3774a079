"""One ingest from start to end."""

import logging
import os
import time
from collections.abc import Callable, Container, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from regionseek import models
from regionseek.features.families import compile_if_it_pays, models_run_by
from regionseek.imaging import MAX_PIXELS
from regionseek.ingest.cluster import ClusterExecutor
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.dispatch import Dispatcher
from regionseek.ingest.executor import Executor, LocalExecutor
from regionseek.ingest.intake import Intake
from regionseek.ingest.ledger import Ledger
from regionseek.ingest.moves import likely_relocations
from regionseek.ingest.options import IngestOptions, IngestReport
from regionseek.ingest.plan import Plan, make_plan, pending_files
from regionseek.ingest.recipes import prepare_requested_models, requested_families, wanted_recipe
from regionseek.ingest.targets import Targets, choose_targets, look_at
from regionseek.ingest.worker import Settings
from regionseek.paths import resolve
from regionseek.store import merging, repair
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.manifest import Manifest, Root
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import Writer, open_writer, read_manifest

ChooseTargets = Callable[[Manifest], Targets]

log = logging.getLogger(__name__)


class _Prepared(NamedTuple):
    targets: Targets
    contents: KnownContents
    plan: Plan
    ledger: Ledger


def new_executor(options: IngestOptions) -> Executor:
    return ClusterExecutor(options.cluster) if options.cluster else LocalExecutor(options.workers)


def ingest(
    folder: Path, paths: Sequence[str], options: IngestOptions, executor: Executor | None = None
) -> IngestReport:
    """An `executor` that is given stays the caller's to close."""
    started = time.monotonic()
    # All that can be refused is refused before anything is made.
    manifest = read_manifest(folder) or Manifest()
    given = look_at(manifest, paths, os.fspath(folder))
    choose = partial(choose_targets, given=given, options=options)
    recipe = wanted_recipe(manifest.recipe, options)
    if options.dry_run:
        report = _forecast(Snapshot(folder, replace(manifest, recipe=recipe)), choose, options)
    else:
        prepare_requested_models(recipe, options)
        working = nullcontext(executor) if executor else closing(new_executor(options))
        with working as executor, open_writer(folder, create=True) as writer:
            report = write(writer, executor, choose, options)
    return replace(report, seconds=time.monotonic() - started)


def write(writer: Writer, executor: Executor, choose: ChooseTargets, options: IngestOptions) -> IngestReport:
    repaired = repair.drop_damaged(writer)
    recipe = wanted_recipe(writer.manifest.recipe, options)
    writer.commit(recipe=recipe)
    targets, contents, plan, ledger = _prepare(writer.snapshot, choose, options)
    writer.commit(roots=plan.roots, removed=targets.removed, next_root=targets.next_root)
    first_new_entry = writer.manifest.next_entry

    requested_models = models_run_by(recipe, requested_families(options))
    if len(plan.pending):
        for spec in set(recipe.models) - requested_models:
            models.prepare(spec, progress=options.download_progress)
    max_pixels = options.max_pixels or writer.manifest.max_pixels
    settings = Settings(
        versions={name: feature.version for name, feature in writer.snapshot.features.items()},
        recipe=recipe,
        max_pixels=max_pixels or MAX_PIXELS,
        compiled=compile_if_it_pays(len(plan.pending) // executor.workers),
        # Local workers find what this process has put in the cache.
        model_folders=dict.fromkeys(requested_models, Path(resolve(options.model)))
        if options.model and options.cluster
        else {},
    )
    Intake(writer, contents, ledger, Dispatcher(executor, settings, options.timeout)).finish(plan, options)
    if not options.watch:
        executor.stop()
    elif not len(plan.pending):
        executor.submit([], settings)  # so that the first change does not wait for workers to start
    writer.commit(max_pixels=max_pixels, roots=_settled_roots(writer, targets, ledger.offline_roots))
    log.info("decoded %d files; merging segments", ledger.report.decoded)
    merging.merge_tiers(writer)

    report = replace(ledger.report, repaired=repaired, images=writer.snapshot.file_counts.images)
    for root in plan.roots:
        if root.number in ledger.offline_roots:
            report.offline = list(dict.fromkeys([*report.offline, root.path]))
            report.offline_reasons[root.path] = ledger.offline_roots[root.number]
    if ledger.added_known_content and len(plan.roots) > 1:
        report.relocations = likely_relocations(writer.snapshot, first_new_entry)
    return report


def _prepare(snapshot: Snapshot, choose: ChooseTargets, options: IngestOptions) -> _Prepared:
    targets = choose(snapshot.manifest)
    incomplete = snapshot.gaps() or any(map(snapshot.lacking, snapshot.features.values()))
    # A watcher's change does not wait for a repair: with a drive away, each would walk the library in vain.
    if (incomplete and not targets.changed) or options.changes_limit(snapshot.manifest.max_pixels):
        targets = replace(targets, refreshed=frozenset(root.number for root in targets.roots))
    log.info("listing %d of %d roots", len(targets.refreshed), len(targets.roots))
    contents = KnownContents(snapshot)
    plan = make_plan(snapshot, contents, targets, options)
    log.info("%d files are unchanged, and %d need work", plan.unchanged, len(plan.pending))
    offline = [root.place(place) for root in plan.roots if root.number in targets.refreshed for place in root.offline]
    report = IngestReport(
        unchanged=plan.unchanged,
        failed=len(plan.still_failing),
        offline=offline,
        offline_reasons=plan.offline_reasons,
        passed_over={os.fsdecode(extension): files for extension, files in plan.passed_over.most_common()},
    )
    ledger = Ledger(plan, report, snapshot)
    for retry in plan.still_failing:
        ledger.count_missing_extra(retry)
    return _Prepared(targets, contents, plan, ledger)


def _forecast(snapshot: Snapshot, choose: ChooseTargets, options: IngestOptions) -> IngestReport:
    """Counts from the listing alone: a file that would have to be read counts as added or updated."""
    _, contents, plan, ledger = _prepare(snapshot, choose, options)
    for file in pending_files(plan):
        if file.content != NO_CONTENT and (missing := contents.missing_families(file.content)):
            ledger.count_computed(file.content, missing)
        ledger.add_file(file, file.content)
    ledger.delete_vanished()
    return replace(ledger.report, images=snapshot.file_counts.images)


def _settled_roots(writer: Writer, targets: Targets, lost: Container[int]) -> tuple[Root, ...]:
    """A root that was listed in full is accounted for, and a root of named files ends with its last file."""
    settled = []
    for root in writer.manifest.roots:
        if root.number in lost:
            root = replace(root, offline=("",))
        listed = root.number in (targets.refreshed if root.walked else targets.named_files) and not root.offline
        settled.append(replace(root, unaccounted=root.unaccounted and (not listed or root.number in targets.changed)))
    if all(root.walked for root in settled):
        return tuple(settled)
    used = set(writer.snapshot.files.load(["root", "path"])["root"].unique().to_pylist())
    return tuple(root for root in settled if root.walked or root.unaccounted or root.number in used)
