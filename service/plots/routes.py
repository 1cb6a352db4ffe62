"""Routes that picture a version."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from anyio import Semaphore
from fastapi import APIRouter, Depends, Response

from service.dependencies import DatabaseDep
from service.models.cache import CacheDep
from service.models.refs import RefDep
from service.plots import from_rows
from service.plots.gallery import plot_view, plots_of
from service.plots.schemas import DependenceView, PlotList, PlotOptions, PlotView, RowOptions
from service.plots.subject import Subject

router = APIRouter(prefix="/v1/models/{ref}", tags=["models"])

SVG = "image/svg+xml"

# Client generators know the second type, and not the first.
_FILE = {
    media_type: {"schema": {"type": "string", "format": "binary"}}
    for media_type in (SVG, "application/octet-stream")
}
_SVG_HEADERS = {
    # Colour scales and fine grids are embedded images.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "sandbox",
    "X-Content-Type-Options": "nosniff",
}
# A page asks for many pictures at once, and each may read a dataset.
_TURNS = Semaphore(2)


async def _turn() -> AsyncIterator[None]:
    async with _TURNS:
        yield


async def _subject_maker(database: DatabaseDep, ref: RefDep, cache: CacheDep) -> partial[Subject]:
    return partial(Subject, database, cache, ref)


_IN_TURN = [Depends(_turn, scope="function")]
SubjectMaker = Annotated[partial[Subject], Depends(_subject_maker)]
PlotOptionsDep = Annotated[PlotOptions, Depends()]


@router.get("/partial-dependence", dependencies=_IN_TURN)
def get_partial_dependence(
    subject_with: SubjectMaker, options: Annotated[RowOptions, Depends()]
) -> DependenceView:
    """Average the predictions for a dataset's rows, with one or two features set to a grid."""
    subject = subject_with(PlotOptions(**vars(options)))
    dependence = from_rows.partial_dependence(subject)
    return DependenceView(**vars(subject.provenance()), **vars(dependence))


@router.get("/plots")
def list_plots(subject_with: SubjectMaker) -> PlotList:
    """List the plots that apply to a version."""
    return PlotList(items=plots_of(subject_with(PlotOptions())))


@router.get("/plots/{name}.json", dependencies=_IN_TURN)
def get_plot_numbers(name: str, subject_with: SubjectMaker, options: PlotOptionsDep) -> PlotView:
    """Give the numbers that a plot draws."""
    return plot_view(subject_with(options), name)


@router.get(
    "/plots/{name}.svg",
    dependencies=_IN_TURN,
    response_class=Response,
    responses={200: {"content": _FILE}},
)
def get_plot(name: str, subject_with: SubjectMaker, options: PlotOptionsDep) -> Response:
    """Draw a plot as SVG."""
    view = plot_view(subject_with(options), name)
    from service.plots.figures.render import render  # matplotlib is slow to load

    return Response(render(view), headers=_SVG_HEADERS, media_type=SVG)
