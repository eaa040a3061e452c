"""Seeded problems with bounds alone that the search was not tuned on. Each is built round a point near its minimum."""

import math
import random
from collections.abc import Callable

Built = tuple[str, list[float]]


def rotated_ripples(rng: random.Random) -> Built:
    """A bowl with waves along random directions, each lowest at the bowl's centre."""
    n = rng.randint(3, 10)
    centre = [rng.uniform(-4, 4) for _ in range(n)]
    terms = []
    for _ in range(n + 2):
        form = " + ".join(f"({rng.gauss(0, n**-0.5):.3f})*(x[{i + 1}] - ({c:.3f}))" for i, c in enumerate(centre))
        terms.append(f"({form})^2 - {rng.uniform(1, 8):.2f}*cos({rng.uniform(2, 7):.2f}*({form}) + 0.1)")
    return f"x[1..{n}] in [-5, 5]; minimize {' + '.join(terms)}", centre


def angles(rng: random.Random) -> Built:
    """More trigonometric equations than unknowns, with noise, by least squares."""
    n = rng.randint(3, 8)
    point = [rng.uniform(-3, 3) for _ in range(n)]
    terms = []
    for _ in range(n + 3):
        waves = [(round(rng.uniform(-1, 1), 3), round(rng.uniform(0, 6), 3)) for _ in point]
        level = sum(a * math.sin(x + b) for (a, b), x in zip(waves, point, strict=True)) + rng.gauss(0, 0.05)
        form = " + ".join(f"({a})*sin(x[{i + 1}] + {b})" for i, (a, b) in enumerate(waves))
        terms.append(f"({form} - ({level:.4f}))^2")
    return f"x[1..{n}] in [-4, 4]; minimize {' + '.join(terms)}", point


def sensors(rng: random.Random) -> Built:
    """Places in the plane, from noisy distances to their nearest neighbours and to three beacons."""
    n = rng.randint(4, 10)
    places = [(rng.random(), rng.random()) for _ in range(n)] + [(0.0, 0.0), (1.0, 0.0), (0.5, 1.0)]
    names = [(f"x[{2 * i + 1}]", f"x[{2 * i + 2}]") for i in range(n)] + [(str(x), str(y)) for x, y in places[n:]]
    terms = []
    for i in range(n):
        for k in sorted(range(n + 3), key=lambda k: math.dist(places[i], places[k]))[1:6]:
            square = (math.dist(places[i], places[k]) + rng.gauss(0, 0.01)) ** 2
            terms.append(f"(({names[i][0]} - {names[k][0]})^2 + ({names[i][1]} - {names[k][1]})^2 - {square:.5f})^2")
    return f"x[1..{2 * n}] in [-1, 2]; minimize {' + '.join(terms)}", [x for place in places[:n] for x in place]


def waves(rng: random.Random) -> Built:
    """Two or three sine waves through thirty noisy samples."""
    parts = [(rng.uniform(0.5, 3), rng.uniform(0.5, 6), rng.uniform(0.5, 5.5)) for _ in range(rng.randint(2, 3))]
    times = [round(rng.uniform(0, 10), 2) for _ in range(30)]
    values = [round(sum(a * math.sin(w * t + p) for a, w, p in parts) + rng.gauss(0, 0.2), 3) for t in times]
    model = " + ".join(f"x[{3 * k + 1}]*sin(x[{3 * k + 2}]*t + x[{3 * k + 3}])" for k in range(len(parts)))
    text = f"t = {times}; y = {values}; x[1..{3 * len(parts)}] in [0, 7]; minimize sum((y - ({model}))^2)"
    return text, [x for part in parts for x in part]


def wells(rng: random.Random) -> Built:
    """Twenty wells of random depths and widths."""
    n = rng.randint(3, 8)
    centres = [[round(rng.uniform(0, 10), 2) for _ in range(n)] for _ in range(20)]
    widths = sorted(round(rng.uniform(0.2, 1.5), 3) for _ in centres)
    text = f"A = {centres}; c = {widths}; x[1..{n}] in [0, 10]"
    return f"{text}; minimize -sum(1/(sum((x[i] - A[k, i])^2, i = 1..{n}) + c[k]), k = 1..20)", centres[0]


FAMILIES: list[Callable[[random.Random], Built]] = [rotated_ripples, angles, sensors, waves, wells]


def problem(number: int) -> tuple[str, str, list[float]]:
    """Its family, its text and its point."""
    family = FAMILIES[number % len(FAMILIES)]
    return (family.__name__, *family(random.Random(number)))
