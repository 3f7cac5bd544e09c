"""Downloads a table, following its pages."""

from collections.abc import Iterator
from contextlib import closing

import polars as pl

from config.errors import InputError
from config.source import Paging
from pipeline.sources.limits import MAX_PAGES
from pipeline.sources.partitions import Contents, Request
from pipeline.sources.readers.files import is_json, open_file
from pipeline.sources.readers.http.client import Client, origin
from pipeline.sources.readers.http.completeness import Envelope, Progress, page_sizes
from pipeline.sources.readers.http.paging import next_url, paging_headers, recognise
from pipeline.sources.readers.json.document import or_no_rows, read_page, read_text
from pipeline.sources.readers.json.reader import is_json_lines
from pipeline.sources.readers.parquet import open_frames
from pipeline.sources.stores import hash_files


def open_url(request: Request) -> list[Contents]:
    """Pages of JSON become one table. Pages in any other format are a table each."""
    with closing(Client(request)) as client:
        pages = _Pages(client, request)
        if is_json(pages.reply.body) and not is_json_lines(pages.reply.body, request):
            return [open_frames(or_no_rows(_documents(pages, request), request.wanted), request)]
        return list(_files(pages, request))


class _Pages:
    """Walks through a service's replies, and ends only where the table is known to be whole."""

    def __init__(self, client: Client, request: Request) -> None:
        self._client, self._name, self._settings = client, request.name, request.source.paging
        self._progress = Progress(request.name, self._settings)
        self._paging: Paging | None = None
        self._seen: set[str] = set()
        self.reply = client.fetch(client.first_url)

    @property
    def is_one_file(self) -> bool:
        """Whether nothing around the body speaks of pages, so that its rows need no counting."""
        response = self.reply.response
        speaks = page_sizes(response.url.params) or paging_headers(response, self._settings) or self._progress.pages
        return self._settings == Paging() and not speaks

    def advance(self, envelope: Envelope, rows: int, last_row: pl.DataFrame) -> bool:
        """Takes what the present reply holds, and fetches the next. False after the last."""
        progress, url = self._progress, self.reply.response.url
        progress.add({**envelope, **paging_headers(self.reply.response, self._settings)}, rows)
        self._paging = recognise(progress.envelope, self._settings) or self._paging
        following = None
        if self._paging and progress.says_more is not False:
            following = next_url(url, self._paging, progress, last_row, self._name)
        if following is None:
            progress.check_whole(ran_out=progress.pages > 1, asked_for=url.params)
            return False
        # A service that ignores the parameter gives the same page for ever.
        marks = {str(following), hash_files([self.reply.body]) if rows else str(following)}
        if marks & self._seen or following == url or progress.pages >= MAX_PAGES:
            raise InputError(f"The pages of {self._name} do not come to an end. Check this source's `paging`.")
        if origin(following) != origin(url):
            raise InputError(f"{self._name} links to its next page on another server, which is not followed.")
        self._seen |= marks
        self.reply = self._client.fetch(following, is_resuming=True)
        return True


def _documents(pages: _Pages, request: Request) -> Iterator[pl.DataFrame]:
    key, has_more = None, True
    while has_more:
        body = pages.reply.body
        page = read_page(read_text(body, request), request, key)
        yield page.frame
        key, has_more = page.key, pages.advance(page.envelope, page.frame.height, page.frame.tail(1))
        body.unlink()


def _files(pages: _Pages, request: Request) -> Iterator[Contents]:
    has_more = True
    while has_more:
        contents = open_file(pages.reply.body, request)
        yield contents
        if pages.is_one_file:
            return
        asked = contents.columns if request.source.paging.last_row else ()
        loaded = [part.load(asked) for part in contents.parts]
        rows = sum(each.frame.height + each.faults.height for each in loaded)
        has_more = pages.advance({}, rows, loaded[-1].frame.tail(1))
