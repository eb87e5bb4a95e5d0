"""Inputs that are nearly right, and so get further into a reader than random ones."""

import copy
import re

from hypothesis import strategies as st

from tests.verifier.forgery import ODD_VALUES, places

ODD_PIECES = [*"\0\r\n\t\"'\\[]{}()=.$`<>&|*-+@ \udcff\ufeff²", "", "-1", "inf", "$(", "${", "<<"]
ODD_PIECES += ["9" * 5000, "[" * 2000]


@st.composite
def damaged(draw, sample):
    pieces = re.findall(r"\w+|\W", sample)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(pieces)))
        pieces[start : start + draw(st.integers(0, 3))] = [draw(st.sampled_from(ODD_PIECES) | st.sampled_from(pieces))]
    return "".join(pieces)


@st.composite
def with_odd_values(draw, document):
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 3))):
        found = places(document)
        parent, key = found[draw(st.integers(0, len(found) - 1))]
        parent[key] = copy.deepcopy(draw(st.sampled_from([*ODD_VALUES, float("inf")])))
        if not draw(st.integers(0, 4)):
            del parent[key]
    return document
