"""What a figure says, read from matplotlib's own objects and from the stand-in's record of it."""

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import collections, image, lines, patches, text, ticker
from matplotlib import pyplot as plt

from tests.site.figures.standing_in import execute

RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def assert_agrees(cell, records):
    """Runs the cell on matplotlib, which must give the figures that the stand-in recorded."""
    assert not isinstance(records, str), records
    assert [call for record in records for call in record.get("refused", ())] == []
    plt.close("all")
    try:
        with mpl.rc_context():
            execute(cell)
            figures = [plt.figure(number) for number in plt.get_fignums()]
            assert len(figures) == len(records) > 0
            for figure, record in zip(figures, records, strict=True):
                compare_figure(figure, record)
    finally:
        plt.close("all")


def numbers(values):
    array = np.ma.filled(np.ma.array(values, dtype=float), np.nan).ravel()
    return [
        pytest.approx(each, rel=1e-6, abs=1e-9) if np.isfinite(each) else None for each in array
    ]


def colour(value):
    if value is None or mpl.colors.to_rgba(value)[3] == 0:
        return None
    return mpl.colors.to_hex(value)


def compare_figure(figure, record):
    said = figure.get_suptitle(), figure.get_supxlabel(), figure.get_supylabel()
    assert (record["title"], record["xlabel"], record["ylabel"]) == said
    assert not figure.artists + figure.images + figure.lines + figure.patches
    compare_legend(figure.legends[-1] if figure.legends else None, record["legend"])
    bars = [ax for ax in figure.axes if ax.get_label() == "<colorbar>"]
    for ax, bar in zip(bars, record["colorbars"], strict=True):
        assert bar["shading"]["limits"] == numbers(ax.get_ylim())
        compare_ticks(ax.yaxis, bar["axis"])
        assert bar["axis"]["label"] == ax.get_ylabel()
    panels = [ax for ax in figure.axes if ax not in bars and ax.get_visible()]
    for ax, panel in zip(panels, record["panels"], strict=True):
        compare_panel(ax, panel)


def compare_panel(ax, panel):
    place = ax.get_subplotspec().get_topmost_subplotspec()
    assert panel["place"] == [place.rowspan.start, place.colspan.start]
    assert panel["titles"] == {side: ax.get_title(side) for side in ("left", "center", "right")}
    assert (panel["aspect"] or "auto", panel["bare"]) == (ax.get_aspect(), not ax.axison)
    for axis, recorded in (ax.xaxis, panel["x"]), (ax.yaxis, panel["y"]):
        assert recorded["label"] == axis.get_label_text()
        assert recorded["limits"] == numbers(axis.get_view_interval()), axis.axis_name
        assert recorded["scale"]["name"] == axis.get_scale()
        for setting in ("base", "linthresh"):
            value = recorded["scale"][setting]
            assert value == getattr(axis.get_transform(), setting, value)
        first = axis.majorTicks[0]
        look = first.label1.get_visible(), first.gridline.get_visible()
        assert (recorded["numbered"], recorded["grid"]) == look
        compare_ticks(axis, recorded)
    frame = [ax.patch, ax.title, ax.xaxis, ax.yaxis, ax.get_legend(), *ax.spines.values()]
    artists = [each for each in ax.get_children() if each not in frame and each.get_visible()]
    titles = (ax._left_title, ax._right_title)
    artists = sorted((each for each in artists if each not in titles), key=lambda each: each.zorder)
    expected = [mark for artist in artists for mark in marks_of(artist, ax)]
    assert [mark["kind"] for mark in panel["marks"]] == [mark["kind"] for mark in expected]
    for recorded, mark in zip(panel["marks"], expected, strict=True):
        assert picked(recorded, mark) == mark
    compare_legend(ax.get_legend(), panel["legend"])


def compare_ticks(axis, recorded):
    """Ticks that a cell places must be the same. Others may stand elsewhere, but must be true."""
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    ticks, labels = recorded["ticks"], recorded["labels"]
    is_placed = isinstance(locator, ticker.FixedLocator | mpl.category.StrCategoryLocator)
    if is_placed:
        low, high = sorted(axis.get_view_interval())
        assert ticks == numbers([at for at in locator() if low - 1e-9 <= at <= high + 1e-9])
    else:
        assert len(ticks) >= min(2, len(locator()))
    if isinstance(formatter, ticker.ScalarFormatter | ticker.LogFormatter):
        assert [number_in(label) for label in labels] == pytest.approx(ticks, rel=2e-3, abs=1e-9)
    elif is_placed:
        said = dict(zip(locator(), formatter.format_ticks(locator()), strict=True))
        assert labels == [str(said[tick]) for tick in ticks]
    else:
        assert labels == formatter.format_ticks(ticks)


def number_in(label):
    base = label.rstrip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
    size = abs(float(base.replace("−", "-"))) ** int(label[len(base) :].translate(RAISED) or 1)
    return -size if base.startswith("−") else size


def compare_legend(legend, recorded):
    entries = recorded["entries"] if recorded else []
    texts = legend.get_texts() if legend else []
    assert [entry["label"] for entry in entries] == [each.get_text() for each in texts]
    for entry, key in zip(entries, legend.legend_handles if legend else [], strict=True):
        look = look_of(key)
        assert picked(entry["mark"], look) == look


def picked(recorded, wanted):
    flat = {**recorded["style"], **recorded, **recorded.get("shading", {})}
    flat |= {name: colour(flat[name]) for name in flat if name.endswith("color")}
    flat["colors"] = [colour(each) for each in flat.get("colors", ())]
    return {name: flat.get(name) for name in wanted}


def look_of(artist):
    if isinstance(artist, lines.Line2D):
        style, marker = artist.get_linestyle(), artist.get_marker()
        look = {"linestyle": style.replace("None", ""), "marker": marker.replace("None", "")}
        return look | {"color": colour(artist.get_color())}
    if isinstance(artist, patches.Patch):
        face, edge = colour(artist.get_facecolor()), colour(artist.get_edgecolor())
        return {"facecolor": face, "edgecolor": edge, "hatch": artist.get_hatch() or ""}
    if isinstance(artist, collections.PathCollection) and artist.get_array() is None:
        return {"colors": [colour(each) for each in artist.get_facecolor()] or [None]}
    return {}


def mark(kind, artist, points, **more):
    x, y = np.reshape(np.ma.filled(np.ma.array(points, dtype=float), np.nan), (-1, 2)).T
    return {"kind": kind, "x": numbers(x), "y": numbers(y), **look_of(artist), **more}


def shading(artist):
    scale = {"cmap": artist.get_cmap().name, "limits": numbers(artist.get_clim())}
    return scale | {"values": numbers(artist.get_array())}


def marks_of(artist, ax):
    across = {id(ax.get_yaxis_transform()): "x", id(ax.get_xaxis_transform()): "y"}
    match artist:
        case lines.Line2D():
            shares = across.get(id(artist.get_transform()), "")
            more = {"across": shares, "drawstyle": artist.get_drawstyle()}
            yield mark("line", artist, artist.get_xydata(), **more)
        case collections.LineCollection():
            ends = [[*segment, [np.nan, np.nan]] for segment in artist.get_segments()]
            yield mark("line", artist, ends, color=colour(artist.get_color()[0]))
        case patches.Rectangle():
            shares = across.get(id(artist.get_data_transform()), "")
            yield mark("rect", artist, artist.get_bbox().get_points(), across=shares)
        case patches.FancyArrow():
            ends = [artist._x, artist._y, artist._x + artist._dx, artist._y + artist._dy]
            yield mark("arrow", None, ends, color=colour(artist.get_facecolor()))
        case collections.PathCollection():
            more = {} if artist.get_array() is None else shading(artist)
            sizes = numbers(artist.get_sizes())
            yield mark("points", artist, artist.get_offsets(), sizes=sizes, **more)
        case collections.PolyCollection():
            # Its outline goes out along the first curve, and comes back along the second.
            outline = artist.get_paths()[0].vertices
            count = (len(outline) - 3) // 2
            more = {"base": numbers(outline[-2 : -2 - count : -1, 1])}
            more["facecolor"] = colour(artist.get_facecolor()[0])
            yield mark("area", artist, outline[1 : count + 1], **more)
        case collections.QuadMesh():
            corners = artist.get_coordinates()
            edges = {"x": numbers(corners[0, :, 0]), "y": numbers(corners[:, 0, 1])}
            yield {"kind": "mesh", **edges, **shading(artist)}
        case image.AxesImage():
            left, right, bottom, top = artist.get_extent()
            rows, columns = artist.get_array().shape
            first, last = (top, bottom) if artist.origin == "upper" else (bottom, top)
            x, y = np.linspace(left, right, columns + 1), np.linspace(first, last, rows + 1)
            yield {"kind": "image", "x": numbers(x), "y": numbers(y), **shading(artist)}
        case text.Text():
            place, offset = artist.get_unitless_position(), (0, 0)
            if getattr(artist, "anncoords", "") == "offset points":
                place, offset = artist.xy, place
                if callable(artist.xycoords):  # a label in the middle of a bar
                    place = ax.transData.inverted().transform(
                        artist.xycoords(None).corners().mean(0)
                    )
            more = {"text": artist.get_text(), "offset": numbers(offset)}
            more |= {"ha": artist.get_ha(), "va": artist.get_va()}
            yield mark("text", artist, place, color=colour(artist.get_color()), **more)
            if getattr(artist, "arrow_patch", None):
                yield mark("arrow", None, [place, artist.xy])
        case _:
            pytest.fail(f"nothing compares {artist} with the stand-in's record")
