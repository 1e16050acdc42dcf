"""`jobdri ingest`: one posting, with no broker and no Spring."""

from pathlib import Path

import click

from jobdri_tasks.cli import display


@click.command()
@click.argument("files", metavar="FILE_OR_IMAGE...", nargs=-1, required=True, type=display.INPUT_FILE)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, which `jobdri analyze --posting` accepts.")
@click.option("--categories", type=display.INPUT_FILE, help="A JSON list of job categories to replace the bundled one.")
def ingest(files: tuple[Path, ...], as_json: bool, categories: Path | None) -> None:
    """Turn a posting into structured data.

    All the files make up one posting: text, up to two PNG, JPEG or WebP images, or both.
    """
    from jobdri_tasks import settings
    from jobdri_tasks.documents.uploads import read_uploads

    with display.one_line_errors():
        text, image_urls = read_uploads(files)
        loaded = settings.load(categories_file=categories)
        loaded.require("openai_api_key")

        from jobdri_tasks.local import session

        with session(loaded) as local:
            done = local.ingest(text, image_urls, on_step=display.on_step)
    display.note_spent(done)
    if as_json:
        display.print_json(done.value.wire())
    else:
        display.show_ingest(done.value)
