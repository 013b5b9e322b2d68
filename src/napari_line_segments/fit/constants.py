"""The numbers that could not be derived. `python -m benchmarks.fit_constants` fits them.

Lengths are in pixels, and prices in nats. They serve masks alone.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np


class Constants(NamedTuple):
    # What a side earns
    unit: float = 2.49  # outline that counts as one observation, for a line of no width
    unit_per_width: float = 0.237
    chance: float = 0.638  # of meeting a side by accident, over roughness / (width + ...
    chance_width: float = 1.81  # ... this)
    least_spread: float = 0.15  # roughness that pixels cannot show
    hairline_spread: float = 0.17  # and more for a hairline
    ragged: float = 0.81  # weight in it of what varies within a step
    firm_grain: float = 1.19  # a chain of this length is half believed
    flank: float = 0.85  # share of the clutter beside a side that is taken off it
    coarsest_flank: float = 6.86  # longest chain that is clutter, over 1 + radius
    tolerance: float = 4.0  # how far from a side a mark may lie, in roughnesses
    least_tolerance: float = 1.35
    tolerance_per_width: float = 0.12  # that it may grow by
    held_tolerance: float = 0.15  # widths within which a bridge looks for its sides
    # What flaws cost
    overlooked: float = 0.128  # share of a station's sides that may be missing for nothing
    dent: float = 0.326  # a third of the depth at which a side is surely absent
    dent_per_roughness: float = 0.572
    flawless: float = 1.95  # observations of a whole line that are presumed
    flawed: float = 0.17  # and of a flaw
    absent: float = 1.41  # weight of the log odds against one absent side
    gap: float = 0.85  # and against both
    gap_dents: float = 1.5  # weight in those of the dents, which make gaps likelier
    gap_beside: float = 8.0  # more for a gap with another line beside it
    neck: float = 2  # for the squared depth of a neck, over that of the roughness, ...
    neck_slack: float = 0.27  # ... this,
    neck_dents: float = 16  # and this times the absent share of the squared radius;
    neck_radius: float = 4.5  # half of that at this radius
    damage: float = 1.6  # for being broken at all,
    damage_scale: float = 0.644  # spread over this many observations of gap
    caution: float = 0.626  # more for each flaw while the ends are chosen
    buried: float = 0.45  # for a side under other foreground
    bypass: float = 0.25  # share of a side's worth for a gap that a hairline runs round,
    widest_bypass: float = 4  # no further aside than this
    bypass_roughness: float = 0.45  # and is no rougher
    lone: float = 0.188  # share taken off a side that has none opposite,
    lopsided: float = 1.31  # and off the excess of one side along the whole line
    slit: float = 0.9  # for outline that runs along the inside
    void: float = 1.28  # for background inside
    # Ends
    cap: float = 0.566  # what a cap earns,
    cap_per_width: float = 0.8  # and more for each pixel of it, as a share of a side's,
    cap_radius: float = 0.641  # beyond this radius
    cap_sides: float = 1.31  # stations of seen sides that must lead to it
    deepest: float = 2.4  # radii of other foreground that an end may lie under,
    deepest_share: float = 0.205  # or this share of the length
    # The price of a line, and of its shape
    price: float = 17.0
    price_per_clutter: float = 4.65
    price_per_length: float = 0.748
    clear: float = 0.0331  # clutter that starts to matter
    bend: float = 3.5  # for bending at all
    kinked: float = 150  # for the squared change of curvature, in radians a step
    freedom: float = 0.55  # weight of the freedom that bends give
    finest_bend: float = 3.3  # least smoothing length
    finest_bend_per_width: float = 0.1
    memory: float = 28.0  # smoothing lengths over which curvature lasts
    taper: float = 0.767  # stiffness of the width
    swell: float = 3.0  # for a width that swells and narrows,
    swell_per_length: float = 0.5  # and for each length over which it does
    swell_length: float = 2.5  # in widths
    # Whether a line is more than clutter
    doubt: float = 20
    doubt_per_clutter: float = 11
    doubt_per_bend: float = 2.45
    doubt_per_flaw: float = 14
    credit_per_length: float = 2.96
    credit_per_elongation: float = 2.88
    trusted: float = 12.2  # support at which a line's outline is half taken for clutter
    aligned: float = 1.0  # how far outline that runs the line's way makes up for the rest
    round_clutter: float = 0.4  # weight in it of round particles
    # Scatters among specks
    loose: float = 0.283  # share of short chains from which a line is tried as a scatter
    clumping: float = 1  # weight of the specks' size in an observation
    least_specks: float = 6.56  # presumed in each neighbourhood
    scatter_worth: float = 3.52  # of a nat, in pixels of outline
    owed: float = 0.3  # share of the gain of the solid lines that it replaces, which it must beat
    scatter_overlap: float = 0.194  # for another line's outline within it
    # What the pieces of axis in a grey image earn
    sureness: float = 2.0  # for a pixel of outline, times the log of the belief ...
    even_belief: float = 0.25  # ... over this,
    least_belief: float = 0.08  # with this added to both
    steadiness: float = 2.0  # the power of a line's mean belief by which its gaps cost
    tip_power: float = 1.0  # and that of the belief in a tip, by which a cap earns
    dazzle: float = 5.0  # how many times brighter a line must be, to hide another
    # Straight segments from a line that bends
    stray: float = 2.11  # how far it may stray from its chord
    stray_per_width: float = 0.434
    detour: float = 0.169  # share of its length over which straying is averaged
    # Which proposals are worth a try
    step: float = 3.07  # between stations,
    step_length: float = 359  # growing as the root of 1 + length / this
    step_per_width: float = 0.154
    look: float = 5.4  # how far a line looks ahead at least,
    ahead: float = 1.8  # and a curve in smoothing lengths
    growth: float = 1.2  # that is worth another look
    settled: float = 12.8  # most that a settled side moves, over its tolerance and the user's
    least_strip: float = 6.77  # nats that a strip of specks must hold
    first_roughness: float = 0.0924  # of a seed, over its width
    second_try: float = 4.0  # least half length of a side that may seed a line of another width
    turn: float = 2.73  # most mismatch between two ends
    straight_bend: float = 0.7  # most that a join of segments may bend, in steps and widths
    twist: float = 2.5  # weight in it of a step aside
    hope: float = 1.5  # how much better than its estimate a join may turn out
    swap_margin: float = 0.69  # how much worse other partners may look
    stolen: float = 0.675  # observations of its sides that a line must have lost to an end
    rematch: float = 1.5  # what a side that is won back may be worth, over one that is seen
    split_margin: float = 1.5  # how much a cut may seem to lose
    least_reach: float = 0.9  # observations of free outline that an end must reach for
    reach_turn: float = 0.9  # most that it may go aside, over how far ahead
    hidden: float = 0.6  # share of its outline below which a curve may be at a fork,
    fork: float = 2.0  # and the observations that its two parts must reach for
    kink: float = 3.0  # how far a bend must stand out, in squared curvature

    @lru_cache(maxsize=1)  # noqa: B019 (a tuple of floats)
    def record(self) -> np.ndarray:
        """As kernels read them."""
        return np.array([tuple(self)], [(name, "f8") for name in self._fields])


FITTED = Constants()
GREY = FITTED._replace(
    tolerance=99,
    tolerance_per_width=0.17,
    least_spread=0.375,
    bend=2.5,
    even_belief=0.17,
    hairline_spread=0,
    buried=0.3,
    slit=2.0,
    gap=4.0,
    kinked=600,
    cap=30.0,
    cap_per_width=0,
    deepest=-99,
    price=30.0,
    doubt=32.0,
    doubt_per_bend=0.5,
    doubt_per_flaw=60,
    step_per_width=0.35,
    turn=1.4,
    least_reach=0.5,
    fork=99,
    second_try=999,
)
UNWANTED_BEND = 15.0  # its `bend`, where straight lines are sought
# In a volume, pieces tell nothing of tips, and each is judged with no regard to the next.
VOLUME = GREY._replace(
    tolerance_per_width=0.35,
    gap=2.0,
    slit=10.0,
    price=20.0,
    doubt=30.0,
    doubt_per_flaw=10,
    even_belief=0.22,
)
