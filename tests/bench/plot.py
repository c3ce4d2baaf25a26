"""Draws the main figures as SVG: a panel for each figure, with a row for each fabric."""
import math
from html import escape

from figures import TITLES, Match, number

PLOTTED = ("start_s", "route_s", "cable_s", "host_s", "paths_per_s", "peak_mb")
WIDTH, AXIS_LEFT, AXIS_RIGHT, ROW = 780, 180, 520, 20
COLUMNS = 610, 690, 770
COLOURS = "#0072b2", "#d55e00", "black"
FAINT, GREY = "#ddd", "#666"


class Canvas:
    """Everything is drawn in the row at `y`."""

    def __init__(self) -> None:
        self.y = ROW
        self.parts: list[str] = []

    def text(self, x: float, words: str, anchor: str = "start", colour: str = "black",
             weight: str = "normal") -> None:
        self.parts.append(f'<text x="{x:.0f}" y="{self.y + 4}" text-anchor="{anchor}" '
                          f'fill="{colour}" font-weight="{weight}">{escape(words)}</text>')

    def rule(self, x: float, above: int, below: int, colour: str) -> None:
        self.parts.append(f'<rect x="{x:.0f}" y="{self.y - above}" width="1.5" '
                          f'height="{above + below}" fill="{colour}"/>')

    def dot(self, x: float, colour: str) -> None:
        self.parts.append(f'<circle cx="{x:.0f}" cy="{self.y}" r="4.5" fill="{colour}"/>')


def draw_legend(canvas: Canvas) -> None:
    canvas.text(10, "Simulated fabrics. Scales are logarithmic, and a black bar is the floor.")
    for x, name, colour in zip(COLUMNS, ("weftd", "OpenSM", "Gain"), COLOURS):
        canvas.text(x, name, "end", colour, "bold")


def draw_row(canvas: Canvas, match: Match, key: str, decades: range) -> None:
    canvas.text(10, f"{match.hosts:,} hosts, {match.simulator.split()[0]}")
    if floor := match.floor.figures.get(key):
        canvas.rule(place(floor, decades), 7, 7, "black")
    for value, colour in zip(match.pair(key), COLOURS):
        if value:
            canvas.dot(place(value, decades), colour)
    for x, value, colour in zip(COLUMNS, (*match.pair(key), match.gain(key)), COLOURS):
        canvas.text(x, number(value), "end", colour)


def place(value: float, decades: range) -> float:
    share = (math.log10(value) - decades[0]) / (len(decades) - 1)
    return AXIS_LEFT + share * (AXIS_RIGHT - AXIS_LEFT)


def draw_panel(canvas: Canvas, matches: list[Match], key: str) -> None:
    powers = [math.log10(value) for match in matches
              for value in (*match.pair(key), match.floor.figures.get(key)) if value]
    decades = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
    canvas.y += 2 * ROW
    canvas.text(10, TITLES[key], weight="bold")
    canvas.y += ROW
    for power in decades:
        canvas.text(place(10**power, decades), number(10**power), "middle", GREY)
        canvas.rule(place(10**power, decades), -ROW // 2, ROW * len(matches) + ROW // 2, FAINT)
    for match in matches:
        canvas.y += ROW
        draw_row(canvas, match, key, decades)


def plot(matches: list[Match]) -> str:
    canvas = Canvas()
    draw_legend(canvas)
    for key in PLOTTED:
        if measured := [match for match in matches if any(match.pair(key))]:
            draw_panel(canvas, sorted(measured, key=lambda match: match.simulator), key)
    size = f'width="{WIDTH}" height="{canvas.y + ROW}"'
    return (f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
            f'font-size="12">\n<rect {size} fill="white"/>\n' + "\n".join(canvas.parts)
            + "\n</svg>\n")
