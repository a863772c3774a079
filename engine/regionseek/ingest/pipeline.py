"""One ingest from start to end."""

import os
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from regionseek import models
from regionseek.features.families import models_run_by
from regionseek.imaging import MAX_PIXELS
from regionseek.ingest import roots
from regionseek.ingest.batch import Settings
from regionseek.ingest.cluster import ClusterExecutor
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.dispatch import Dispatcher
from regionseek.ingest.executor import LocalExecutor
from regionseek.ingest.intake import Intake
from regionseek.ingest.ledger import Ledger
from regionseek.ingest.options import IngestOptions, IngestReport
from regionseek.ingest.plan import Plan, make_plan, pending_files
from regionseek.ingest.recipes import prepare_requested_models, requested_families, wanted_recipe
from regionseek.store import merging, repair
from regionseek.store.manifest import Manifest, Root
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import Writer, open_writer, read_manifest


def ingest(folder: Path, paths: Sequence[str], options: IngestOptions) -> IngestReport:
    started = time.monotonic()
    # All that can be refused is refused before anything is made.
    manifest = read_manifest(folder) or Manifest()
    roots.check_paths(manifest, paths, os.fspath(folder))
    recipe = wanted_recipe(manifest.recipe, options)
    if options.dry_run:
        report = _forecast(Snapshot(folder, replace(manifest, recipe=recipe)), paths, options)
    else:
        prepare_requested_models(recipe, options)
        executor = ClusterExecutor(options.cluster) if options.cluster else LocalExecutor(options.workers)
        with closing(executor), open_writer(folder, create=True) as writer:
            repaired = repair.drop_damaged(writer)
            writer.commit(recipe=wanted_recipe(writer.manifest.recipe, options))
            max_pixels = options.max_pixels or writer.manifest.max_pixels
            versions = {name: feature.version for name, feature in writer.snapshot.features.items()}
            settings = Settings(versions, writer.manifest.recipe, max_pixels or MAX_PIXELS, None)
            targets, contents, plan, ledger = _prepare(writer.snapshot, paths, options)
            writer.commit(roots=plan.roots, next_root=targets.next_root)
            if len(plan.pending):
                for spec in set(recipe.models) - models_run_by(recipe, requested_families(options)):
                    models.prepare(spec)
            Intake(writer, contents, ledger, Dispatcher(executor, settings, options.timeout)).finish(plan, options)
            executor.stop()
            writer.commit(max_pixels=max_pixels, roots=_settled_roots(writer, targets))
            merging.merge_tiers(writer)
            report = replace(ledger.report, repaired=repaired, images=writer.snapshot.file_counts.images)
    return replace(report, seconds=time.monotonic() - started)


def _prepare(
    snapshot: Snapshot, paths: Sequence[str], options: IngestOptions
) -> tuple[roots.Targets, KnownContents, Plan, Ledger]:
    targets = roots.settle(snapshot.manifest, paths, options)
    incomplete = snapshot.gaps() or any(map(snapshot.lacking, snapshot.features.values()))
    if incomplete or options.changes_limit(snapshot.manifest.max_pixels):
        targets = replace(targets, refreshed=frozenset(root.number for root in targets.roots))
    contents = KnownContents(snapshot)
    plan = make_plan(snapshot, contents, targets, options)
    offline = [root.place(place) for root in plan.roots if root.number in targets.refreshed for place in root.offline]
    report = IngestReport(unchanged=plan.unchanged, failed=len(plan.still_failing), offline=offline)
    ledger = Ledger(plan, report, snapshot.manifest.next_entry, snapshot.manifest.next_content)
    for retry in plan.still_failing:
        ledger.count_missing_extra(retry)
    return targets, contents, plan, ledger


def _forecast(snapshot: Snapshot, paths: Sequence[str], options: IngestOptions) -> IngestReport:
    """Counts from the listing alone: a file that would have to be read counts as added or updated."""
    _, _, plan, ledger = _prepare(snapshot, paths, options)
    for file in pending_files(plan):
        ledger.add_file(file, file.content)
    ledger.delete_vanished()
    return replace(ledger.report, images=snapshot.file_counts.images)


def _settled_roots(writer: Writer, targets: roots.Targets) -> tuple[Root, ...]:
    """A root that was listed in full is accounted for, and a root of named files ends with its last file."""
    settled = []
    for root in writer.manifest.roots:
        listed = root.number in (targets.refreshed if root.walked else targets.named_files) and not root.offline
        settled.append(replace(root, unaccounted=root.unaccounted and not listed))
    if all(root.walked for root in settled):
        return tuple(settled)
    used = writer.snapshot.files.load(["root", "path"])["root"].unique().to_pylist()
    return tuple(root for root in settled if root.walked or root.unaccounted or root.number in used)
