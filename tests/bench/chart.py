"""The manual's chart: bars of rate and of CPU, side by side."""

from collections.abc import Mapping
from html import escape

from bench.meter import Sample

CHARTED = ("publish", "consume")

WIDTH, ROW, BAR = 800, 24, 190
RATE_AT, CPU_AT = 230, 500
DIRECT, APPLICATION, DAEMON = "#8c959f", "#54aeff", "#0550ae"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 13:.0f}" {attributes}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="17" fill="{colour}"/>'


def chart(groups: Mapping[str, Mapping[str, Sample]]) -> str:
    """Takes the medians, by scenario and contestant."""
    rows = [row for group in groups.values() for row in group.values()]
    per_rate = BAR / max(row["rate"] for row in rows)
    per_cpu = BAR / max(row["app_cpu"] + row.get("daemon_cpu", 0) for row in rows)

    bold = 'font-weight="bold"'
    shapes = [
        text(RATE_AT, 10, "Messages a second", bold),
        text(CPU_AT, 10, "CPU µs a message: application + daemon", bold),
    ]
    y = 10
    for scenario, group in groups.items():
        y += ROW
        shapes.append(text(10, y, scenario.capitalize(), bold))
        for name, row in group.items():
            y += ROW
            app, daemon = row["app_cpu"], row.get("daemon_cpu", 0)
            cpu = f"{app:.1f} + {daemon:.1f}" if daemon else f"{app:.1f}"
            shapes += [
                text(RATE_AT - 8, y, name, 'text-anchor="end"'),
                bar(RATE_AT, y, row["rate"] * per_rate, DAEMON if daemon else DIRECT),
                text(RATE_AT + row["rate"] * per_rate + 6, y, f"{round(row['rate'], -2):,.0f}"),
                bar(CPU_AT, y, app * per_cpu, APPLICATION if daemon else DIRECT),
                bar(CPU_AT + app * per_cpu, y, daemon * per_cpu, DAEMON),
                text(CPU_AT + (app + daemon) * per_cpu + 6, y, cpu),
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + ROW + 6}"'
            ' font-family="sans-serif" font-size="12" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
