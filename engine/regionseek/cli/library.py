"""Commands that build an index and look after it."""

import signal
from contextlib import ExitStack
from typing import Annotated

from typer import Argument, Exit, Option

from regionseek.cli import console
from regionseek.cli.console import byte_size, conclude, count, note, problem, say
from regionseek.cli.ingest_progress import IngestProgress
from regionseek.cli.ingest_reports import Reporter
from regionseek.cli.options import IndexFolder, Json, Quiet, open_index
from regionseek.paths import read_list

FILES = "Which files"
WORK = "How to read them"
NEURAL = "Neural features"


def ingest(
    folders: Annotated[
        list[str] | None,
        Argument(metavar="FOLDER", help="Folders, single files, .zip, .tar or .parquet files, or s3://bucket/prefix."),
    ] = None,
    index: IndexFolder = None,
    from_list: Annotated[
        str | None, Option("--from", metavar="LIST", help="A file of paths, one a line, or -.", rich_help_panel=FILES)
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Skip matching names or paths; remembered for the root.", rich_help_panel=FILES),
    ] = None,
    clear_excludes: Annotated[
        bool, Option("--clear-excludes", help="Forget the remembered excludes first.", rich_help_panel=FILES)
    ] = False,
    hidden: Annotated[
        bool | None,
        Option(
            "--hidden/--no-hidden", help="Take in hidden files too; remembered for the root.", rich_help_panel=FILES
        ),
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Try unreadable files again though unchanged.", rich_help_panel=FILES)
    ] = False,
    check: Annotated[
        str,
        Option(
            metavar="mtime|ctime|hash",
            help="What shows a change: size and mtime, ctime too, or the bytes.",
            rich_help_panel=FILES,
        ),
    ] = "ctime",
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the changes and write nothing.", rich_help_panel=FILES)
    ] = False,
    watch: Annotated[
        bool, Option("--watch", help="Stay running and take in changes, until Ctrl-C.", rich_help_panel=FILES)
    ] = False,
    max_pixels: Annotated[
        int | None, Option(metavar="N", help="Refuse larger images (600000000); remembered.", rich_help_panel=WORK)
    ] = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="Give up on a file after this.", rich_help_panel=WORK)
    ] = 60,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes; one a core if not given.", rich_help_panel=WORK)
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.", rich_help_panel=WORK)
    ] = None,
    family: Annotated[
        list[str] | None, Option(metavar="NAME", help="Add one optional family; repeatable.", rich_help_panel=NEURAL)
    ] = None,
    points: Annotated[
        bool, Option("--points", help="Add keypoints, which find the very same thing.", rich_help_panel=NEURAL)
    ] = False,
    neural: Annotated[
        bool, Option("--neural", help="Add DINOv2 vectors and objects, now and later.", rich_help_panel=NEURAL)
    ] = False,
    text: Annotated[
        bool,
        Option("--text", help="Add SigLIP 2 regions, to search by words; downloads 1.5 GB.", rich_help_panel=NEURAL),
    ] = False,
    full: Annotated[
        bool, Option("--full", help="Add every family: --points --neural --text.", rich_help_panel=NEURAL)
    ] = False,
    neural_size: Annotated[
        int | None,
        Option(
            metavar="PIXELS",
            help="DINOv2's input side; more is slower.",
            rich_help_panel=NEURAL,
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="FOLDER", help="Take the models' files from here and download nothing.", rich_help_panel=NEURAL),
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Add folders to the index, or refresh all of them. Only what changed is read."""
    opened = open_index(index)
    paths = [*(folders or []), *(read_list(from_list) if from_list else [])]
    reporter = Reporter(str(opened.path), as_json, quiet)
    if watch:  # a service manager stops it so
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as showing:
            progress = showing.enter_context(IngestProgress(quiet))
            report = opened.ingest(
                paths,
                exclude=exclude or (),
                clear_excludes=clear_excludes,
                hidden=hidden,
                retry_failed=retry_failed,
                check=check.lower(),
                dry_run=dry_run,
                max_pixels=max_pixels,
                timeout=timeout,
                workers=workers,
                cluster=cluster,
                family=family or (),
                points=points,
                neural=neural,
                text=text,
                full=full,
                neural_size=neural_size,
                model=model,
                progress=progress.indexing,
                download_progress=progress.downloading,
                watch=watch,
                on_report=reporter.watching(showing.close) if watch else None,
            )
    except KeyboardInterrupt:
        problem("interrupted; what was done is saved, and the next ingest goes on from there")
        raise
    if watch:
        return
    if (neural or full or neural_size or (model and not text)) and report.default_method == "neural":
        note("neural is now this index's default method; --method regions gives the histograms", quiet)
    reporter.show(report, "Dry run, nothing written: " if dry_run else "")
    if report.offline:
        raise Exit(console.IN_PART)


def status(
    index: IndexFolder = None,
    failed: Annotated[bool, Option("--failed", help="List the unreadable files with reasons.")] = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show the roots, counts and sizes, and what is offline."""
    state = open_index(index).status(failed)
    if as_json:
        return console.say_json(state)
    say(f"Index     {state.index}")
    say(f"Images    {state.images:,}" + (f", and {count(state.failed, 'unreadable file')}" if state.failed else ""))
    say(f"Disk      {byte_size(state.bytes)}, of which Parquet {byte_size(state.parquet_bytes)}")
    say(f"Segments  {state.segments}")
    say(f"Method    {state.default_method}")
    if state.families:
        say(f"Families  {', '.join(state.families)}")
    if state.neural:
        say(f"Model     {state.neural.model} at {state.neural.size} pixels")
    for name, type_ in state.columns.items():
        say(f"Column    {name} ({type_})")
    if state.vanished:
        say(f"Vanished  {count(state.vanished, 'image')}, whose features are kept until regionseek compact")
    for family, images in state.incomplete.items():
        say(f"Missing   {family} for {count(images, 'image')}; run regionseek ingest")
    if state.outdated:
        say(f"Waiting   {count(state.outdated, 'image')} from an older decoder; run regionseek ingest to check them")
    if state.damaged:
        say(f"Damaged   {count(len(state.damaged), 'file')}; run regionseek verify")
    for gap in state.gaps:
        say(f"Missing   {gap}")
    for root in state.roots:
        say(f"Root      {root.path} ({count(root.images, 'image')}{'' if root.walked else ' named one by one'})")
        settings = {"excludes": root.excludes, "removed": root.removed, "offline": root.offline}
        for label, values in (settings | {"includes": ["hidden files"] * root.hidden}).items():
            for value in values:
                say(f"          {label} {value}")
    for path in state.removed:
        say(f"Removed   {path}")
    for failure in state.failures or ():
        say(f"Failed    {failure.path}: {failure.reason}")


def export(
    file: Annotated[str, Argument(metavar="FILE.parquet", help="Where to write.")],
    index: IndexFolder = None,
    columns: Annotated[str | None, Option(metavar="NAME,...", help="Only these columns, as in path,color.")] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Write one row an image: identity, metadata and feature vectors."""
    opened = open_index(index)
    images = opened.export(file, columns)
    summary = f"Exported {count(images, 'image')} from {opened.path} to {file}"
    conclude(summary, as_json, quiet, {"images": images, "output": file, "index": str(opened.path)})


def verify(index: IndexFolder = None, as_json: Json = False, quiet: Quiet = False) -> None:
    """Check every stored file against its checksum."""
    opened = open_index(index)
    result = opened.verify()
    for paths, command in ((result.damaged, "ingest"), (result.damaged_derived, "rebuild")):
        for path in paths:
            problem(f"damaged or missing: {path}; repair it with regionseek {command}")
    for path in result.unaccounted:
        note(f"not in the manifest, as after restoring an older one, and so kept: {path}", quiet)
    bad = len(result.damaged) + len(result.damaged_derived)
    summary = f"{count(result.files, 'file')} checked in {opened.path}: {f'{bad:,} damaged' if bad else 'all sound'}"
    conclude(summary, as_json, quiet, result, index=str(opened.path))
    if not result.ok:
        raise Exit(console.FAILED)


def rebuild(
    index: IndexFolder = None,
    everything: Annotated[bool, Option("--all", help="Also those that are sound.")] = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Make missing or damaged FAISS indexes from the Parquet files. Reads no image."""
    opened = open_index(index)
    made = opened.rebuild(everything)
    conclude(
        f"Rebuilt {count(made, 'file')} in {opened.path}", as_json, quiet, {"rebuilt": made, "index": str(opened.path)}
    )


def compact(index: IndexFolder = None, as_json: Json = False, quiet: Quiet = False) -> None:
    """Merge segments and drop the features of vanished files."""
    state = open_index(index).compact()
    summary = f"Compacted {state.index} to {count(state.segments, 'segment')}, {byte_size(state.bytes)}"
    conclude(summary, as_json, quiet, state)


def remove(
    paths: Annotated[list[str], Argument(metavar="PATH", help="Roots, folders or files.")],
    index: IndexFolder = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Forget roots, folders or files until they are ingested by name. Never touches the images."""
    opened = open_index(index)
    removed = opened.remove(paths)
    summary = f"Forgot {count(removed, 'file')} in {opened.path}"
    conclude(summary, as_json, quiet, {"removed": removed, "index": str(opened.path)})


def relocate(
    old: Annotated[str, Argument(metavar="OLD", help="The root, or a folder above it, as it was.")],
    new: Annotated[str, Argument(metavar="NEW", help="Where that is now.")],
    index: IndexFolder = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Tell the index that a root has a new mount point."""
    opened = open_index(index)
    moved = opened.relocate(old, new)
    summary = f"Relocated {count(moved, 'file')} to {new} in {opened.path}"
    conclude(summary, as_json, quiet, {"relocated": moved, "index": str(opened.path)})
