"""Write the made-up builders' merchant in examples/. The seed is fixed."""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

PRODUCTS = {
    "Building > Structure": ["foundation", "walls", "roof"],
    "Building > Openings": ["windows", "doors"],
    "Interior > Decorating": ["primer", "paint", "brushes"],
    "Interior > Tiling": ["tiles", "tile glue", "grout"],
    "Garden > Fencing": ["fence posts", "fence panels"],
    "Hardware > Sundries": ["gloves", "screws", "tape", "bucket", "ladder", "torch", "rope", "saw"],
}
# The share of customers who take on each project, its usual days between visits, and its steps.
PROJECTS = [
    (0.50, 30, [["foundation"], ["walls"], ["roof"]]),
    (0.35, 6, [["primer"], ["paint", "brushes"]]),
    (0.30, 4, [["tiles", "tile glue"], ["grout"]]),
    (0.25, 10, [["fence posts"], ["fence panels"]]),
]

chance, folder = random.Random(1995), Path(__file__).parent.parent / "examples"
rows = []
for customer in range(1, 121):
    visits = []
    for share, pace, steps in PROJECTS:
        if chance.random() < share:
            day = chance.randrange(330)
            for step in steps:
                visits.append((day, step))
                day += chance.randint(pace // 2, pace * 2)
                if chance.random() < 0.1:
                    break
    odds_and_ends = PRODUCTS["Hardware > Sundries"] + PRODUCTS["Building > Openings"]
    visits += [
        (chance.randrange(365), [chance.choice(odds_and_ends)]) for _ in range(chance.randint(1, 2))
    ]
    rows += [
        (date(2025, 1, 1) + timedelta(day), f"C{customer:03}", product)
        for day, step in visits
        for product in step
        if day < 365
    ]

with (folder / "building_supplies.csv").open("w", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows(
        [("date", "customer", "product"), *sorted(rows)]
    )
with (folder / "products.csv").open("w", newline="") as file:
    table = [(p, *path.split(" > ")[::-1]) for path, products in PRODUCTS.items() for p in products]
    csv.writer(file, lineterminator="\n").writerows([("product", "category", "department"), *table])
